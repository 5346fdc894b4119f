import type { Effect } from '@tender/scheduling';
import type { Logger } from '@tender/service';
import type { Simulation } from './engine/simulation.js';
import { Weather } from './engine/weather.js';
import { ApiServer } from './fakes/api-server.js';
import { loggerFor } from './fakes/logger.js';
import { NatsServer } from './fakes/nats-server.js';
import { Store } from './fakes/store.js';
import { Watches } from './fakes/watches.js';
import type { Plant } from './plants.js';

export const SCHEDULER = 'tender';

/** All that surrounds Tender's processes in one run. */
export class World {
  readonly weather: Weather;
  readonly store: Store;
  readonly api: ApiServer;
  readonly watches: Watches;
  readonly nats: NatsServer;
  readonly disk = new Map<string, string>();
  /** They hear each effect with the scheduler that decided it. An order may be sent much later. */
  readonly effectTaps = new Set<(effect: Effect, scheduler: object) => void>();
  readonly log: Logger;

  constructor(
    readonly sim: Simulation,
    readonly plant: Plant,
  ) {
    this.weather = new Weather(sim);
    this.store = new Store(sim);
    this.api = new ApiServer(this.store);
    this.watches = new Watches(sim, this.weather, this.store);
    this.nats = new NatsServer(sim, this.weather);
    this.log = loggerFor(sim);
  }
}
