import { Allowance, type Cluster, type PodInfo } from '@tender/placement';

/** A victim that is not terminating by then was refused by the API server, and the search starts over. */
const PATIENCE_MS = 10_000;

/** The victims that binders were told to evict, until they are gone. */
export class Evictions {
  private readonly orderedAt = new Map<string, number>();

  constructor(
    private readonly cluster: Cluster,
    readonly strict: boolean,
  ) {}

  /** Records the victims, and returns those that no earlier order covers. */
  order<T extends { readonly pod: PodInfo }>(victims: readonly T[], now: number): T[] {
    const fresh = victims.filter(({ pod }) => !pod.terminating && !this.isLeaving(pod, now));
    for (const { pod } of victims) if (!this.isLeaving(pod, now)) this.orderedAt.set(pod.uid, now);
    return fresh;
  }

  forget(uid: string): void {
    this.orderedAt.delete(uid);
  }

  /** The victims on the pod's nominated node that have yet to leave. */
  awaitedBy({ uid, demand }: PodInfo, now: number): PodInfo[] {
    const pods = this.cluster.nominationOf(uid)?.node.pods.values() ?? [];
    return [...pods].filter((pod) => pod.demand.priority < demand.priority && this.isLeaving(pod, now));
  }

  /** The budgets, less the evictions that their status cannot show yet, and a name for those evictions. */
  allowance(now: number): { allowance: Allowance; charges: string } {
    const allowance = new Allowance(this.cluster.surroundings.budgets, this.strict);
    const ordered = this.orderedAt
      .keys()
      .flatMap((uid) => [this.cluster.placementOf(uid)?.pod].filter((pod) => pod !== undefined));
    const unseen = [...ordered.filter((pod) => !pod.terminating && this.isLeaving(pod, now))];
    allowance.spend(unseen);
    return { allowance, charges: unseen.map(({ uid }) => uid).join() };
  }

  private isLeaving(pod: PodInfo, now: number): boolean {
    const orderedAt = this.orderedAt.get(pod.uid);
    if (pod.terminating) return pod.preempted || orderedAt !== undefined;
    return orderedAt !== undefined && now - orderedAt < PATIENCE_MS;
  }
}
