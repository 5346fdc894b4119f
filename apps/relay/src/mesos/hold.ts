import type { Amounts, NetRoom, WantedLaunch } from '@tender/contracts';
import type { MesosOffer, Resource } from '@tender/mesos';
import { EXECUTOR_OVERHEAD } from './executor-info.js';
import { Pool } from './pool.js';

/** Mesos offers no remainder below these, and wants every task to have resources. */
const LEAST: Amounts = { cpu: 10, memory: 32 * 2 ** 20 };
/** An offer is used once, so its launches wait for each other: until a lull, or for the longer time at most. */
const LULL_MS = 150;
const MAX_GATHER_MS = 1000;

export interface Gathered {
  readonly launch: WantedLaunch;
  readonly resources: Resource[];
}

/** The offers that are held for one agent and role, and the launches that will use them. */
export class Hold {
  readonly offers: MesosOffer[] = [];
  gathered: Gathered[] = [];
  /** Set once room has been put by for an executor that is yet to start. */
  overhead?: Resource[];
  /** The ledger debits its own claims, so it is told of the room before any launch. */
  private readonly offered = new Pool();
  private readonly left = new Pool();
  private gatheringSince?: number;

  constructor(
    private readonly first: MesosOffer,
    private endsAt: number,
  ) {}

  get id(): string {
    return this.first.id.value;
  }

  get role(): string | undefined {
    return this.first.allocation_info?.role;
  }

  get latest(): MesosOffer {
    return this.offers.at(-1) ?? this.first;
  }

  get room(): NetRoom {
    return { resources: this.offered.amounts, ports: this.offered.ports, least: LEAST };
  }

  add(offer: MesosOffer): void {
    this.offers.push(offer);
    this.offered.add(offer.resources);
    this.left.add(offer.resources);
  }

  putByOverhead(): void {
    this.overhead ??= this.offered.take(EXECUTOR_OVERHEAD) && this.left.take(EXECUTOR_OVERHEAD);
  }

  /** False if too little is left. */
  gather(launch: WantedLaunch, now: number): boolean {
    const raised = Object.entries(LEAST).map(
      ([name, least]) => [name, Math.max(least, launch.requests[name] ?? 0)] as const,
    );
    const resources = this.left.take(
      { ...launch.requests, ...Object.fromEntries(raised) },
      launch.ports.map(({ hostPort }) => hostPort),
    );
    if (!resources) return false;
    this.gathered.push({ launch, resources });
    this.gatheringSince ??= now;
    this.endsAt = Math.min(now + LULL_MS, this.gatheringSince + MAX_GATHER_MS);
    return true;
  }

  /** The ledger has given the room of a voided claim away again. */
  dropWithdrawn(stands: (taskId: string) => boolean): void {
    for (const { launch, resources } of this.gathered) if (!stands(launch.id)) this.left.giveBack(resources);
    this.gathered = this.gathered.filter(({ launch }) => stands(launch.id));
  }

  isOver(now: number): boolean {
    return now >= this.endsAt;
  }
}
