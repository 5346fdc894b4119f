import { Readable } from 'node:stream';
import type { KubeObject } from '@tender/kube-model';
import type { Process, Simulation } from '../engine/simulation.js';
import type { Weather } from '../engine/weather.js';
import { filterOf, HangUpError, routeOf, type ApiRequest } from './api-server.js';
import type { Change, Store } from './store.js';

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly object: KubeObject;
}

/** The client's end of a watch. Its events arrive in order, however late. */
export class Watch {
  readonly body = new Readable({ read: () => undefined });
  readonly kind: string;
  readonly selects: (object: KubeObject) => boolean;
  /** When the last of what has been sent arrives. */
  busyUntil = 0;

  constructor(
    readonly process: Process,
    readonly request: ApiRequest,
    readonly receive: (event: WatchEvent) => void,
  ) {
    this.kind = routeOf(request.path).kind;
    this.selects = filterOf(request);
  }

  write(event: object): void {
    if (!this.body.destroyed) this.body.push(`${JSON.stringify(event)}\n`);
  }
}

/** The API server's open watches. */
export class Watches {
  private readonly open = new Set<Watch>();
  private compactedUpTo = 0;

  constructor(
    private readonly sim: Simulation,
    private readonly weather: Weather,
    private readonly store: Store,
  ) {
    store.listeners.add((change) => {
      for (const watch of this.open) this.send(watch, change);
    });
  }

  start(watch: Watch): void {
    const from = Number(watch.request.query?.resourceVersion);
    if (from < this.compactedUpTo) {
      this.sim.count('fault: expired watch');
      const expired = { type: 'ERROR', object: { code: 410, message: 'too old resource version' } };
      return this.deliver(watch, 0, () => watch.write(expired));
    }
    for (const change of this.store.history.slice(from)) this.send(watch, change);
    this.open.add(watch);
  }

  /** Cuts the watches of a process, and loses what is on its way. After compaction they cannot resume. */
  cut(process: Process, { compact }: { compact: boolean }): void {
    for (const watch of this.open) {
      if (watch.process !== process) continue;
      this.open.delete(watch);
      this.sim.after(this.weather.latency(), process, () => watch.body.destroy(new HangUpError()));
    }
    if (compact) this.compactedUpTo = this.store.version;
  }

  private send(watch: Watch, { kind, version, before, after }: Change): void {
    if (kind !== watch.kind) return;
    if (watch.body.destroyed || watch.process.state === 'dead') return void this.open.delete(watch);
    const was = before && watch.selects(before) ? before : undefined;
    // An object that leaves the selection is shown as it last was in it, with the new version.
    const event: WatchEvent | undefined =
      after && watch.selects(after)
        ? { type: was ? 'MODIFIED' : 'ADDED', object: after }
        : was && {
            type: 'DELETED',
            object: { ...was, metadata: { ...was.metadata, resourceVersion: String(version) } },
          };
    if (!event) return;
    const { weather } = this;
    const lags = weather.strikes(
      'lagging watch',
      watch.process,
      `${kind} v${version} to ${watch.process.name}`,
    );
    this.deliver(watch, lags ? weather.delay() : weather.latency(), () => watch.receive(event));
  }

  private deliver(watch: Watch, ms: number, action: () => void): void {
    const { sim } = this;
    watch.busyUntil = Math.max(watch.busyUntil, sim.now + ms);
    sim.after(watch.busyUntil - sim.now, watch.process, () => watch.body.destroyed || action());
  }
}
