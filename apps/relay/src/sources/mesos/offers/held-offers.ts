import type { Amounts, NetRoom, WantedLaunch } from '@tender/contracts';
import type { MesosOffer, Resource } from '@tender/mesos';
import { addMs, earlier, type Instant } from '@tender/time';
import { EXECUTOR_OVERHEAD, POD_OVERHEAD } from '../agents/executor-info.js';
import { ResourcePool } from './resource-pool.js';

/** Mesos offers no remainder below these, and wants every task to have resources. */
const LEAST: Amounts = { cpu: 10, memory: 32 * 2 ** 20 };
/**
 * When a task with GPUs ends, Mesos takes back the executor's lowest-numbered ones, whichever the task had. With two
 * such tasks it could give another framework a GPU that is still in use.
 */
const EXCLUSIVE = ['nvidia.com/gpu'];
/** An offer is used once, so launches are batched: until none has come for a moment, or for a second at most. */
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
  /** The resources reserved for an executor that is yet to start. */
  overhead?: Resource[];
  /** Without the launches taken off, because the ledger debits its own claims. */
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
    const { amounts: resources, ports } = this.offered;
    return { resources, ports, least: LEAST, overhead: POD_OVERHEAD, exclusive: EXCLUSIVE };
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
      ([name, least]) =>
        [name, Math.max(least, launch.requests[name] ?? 0) + (POD_OVERHEAD[name] ?? 0)] as const,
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

  /** Frees the resources of withdrawn launches, which the ledger has already given to other pods. */
  dropWithdrawn(isWanted: (taskId: string) => boolean): void {
    for (const { launch, resources } of this.batch) if (!isWanted(launch.id)) this.left.giveBack(resources);
    this.batch = this.batch.filter(({ launch }) => isWanted(launch.id));
  }

  isOver(now: Instant): boolean {
    return now >= this.endsAt;
  }
}
