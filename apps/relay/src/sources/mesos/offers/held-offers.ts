import type { Amounts, NetRoom, WantedLaunch } from '@tender/contracts';
import type { MesosOffer, Resource } from '@tender/mesos';
import { addMs, earlier, type Instant } from '@tender/time';
import { EXECUTOR_OVERHEAD } from '../agents/executor-info.js';
import { ResourcePool } from './resource-pool.js';

/** Mesos offers no remainder below these, and wants every task to have resources. */
const LEAST: Amounts = { cpu: 10, memory: 32 * 2 ** 20 };
/** An offer is used once, so its launches wait for each other: until a lull, or for the longer time at most. */
const BATCH_IDLE_MS = 150;
const MAX_BATCH_MS = 1000;

export interface BatchedLaunch {
  readonly launch: WantedLaunch;
  readonly resources: Resource[];
}

/** The offers that are held for one agent and role, and the launches that will use them. */
export class HeldOffers {
  readonly offers: MesosOffer[] = [];
  batch: BatchedLaunch[] = [];
  /** Set once room has been put by for an executor that is yet to start. */
  overhead?: Resource[];
  /** The ledger debits its own claims, so it is told of the room before any launch. */
  private readonly offered = new ResourcePool();
  private readonly left = new ResourcePool();
  private batchStartedAt?: Instant;

  constructor(
    private readonly first: MesosOffer,
    private endsAt: Instant,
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

  reserveOverhead(): void {
    this.overhead ??= this.offered.take(EXECUTOR_OVERHEAD) && this.left.take(EXECUTOR_OVERHEAD);
  }

  /** False if too little is left. */
  addLaunch(launch: WantedLaunch, now: Instant): boolean {
    const raised = Object.entries(LEAST).map(
      ([name, least]) => [name, Math.max(least, launch.requests[name] ?? 0)] as const,
    );
    const resources = this.left.take(
      { ...launch.requests, ...Object.fromEntries(raised) },
      launch.ports.map(({ hostPort }) => hostPort),
    );
    if (!resources) return false;
    this.batch.push({ launch, resources });
    this.batchStartedAt ??= now;
    this.endsAt = earlier(addMs(now, BATCH_IDLE_MS), addMs(this.batchStartedAt, MAX_BATCH_MS));
    return true;
  }

  /** The ledger has given the room of a voided claim away again. */
  dropWithdrawn(stands: (taskId: string) => boolean): void {
    for (const { launch, resources } of this.batch) if (!stands(launch.id)) this.left.giveBack(resources);
    this.batch = this.batch.filter(({ launch }) => stands(launch.id));
  }

  isOver(now: Instant): boolean {
    return now >= this.endsAt;
  }
}
