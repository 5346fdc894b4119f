import {
  DisruptionAllowance,
  mayDisplace,
  type Cluster,
  type PodInfo,
  type PreemptionSearch,
} from '@tender/placement';
import { msBetween, type Clock, type Instant } from '@tender/time';

/** A victim that is not terminating by then was refused by the API server, and the search starts over. */
const EVICTION_TIMEOUT_MS = 10_000;
/** Room that earlier evictions left over has usually been taken by the next preemptors. */
const MAX_EMPTYING = 32;

/** The victims that binders were told to evict, until they are gone. */
export class Evictions {
  private readonly orderedAt = new Map<string, Instant>();
  private readonly refusals = new Map<string, number>();

  constructor(
    private readonly cluster: Cluster,
    readonly strict: boolean,
    private readonly clock: Clock,
  ) {}

  /** Records the victims, and returns those that no earlier order covers. */
  order<T extends { readonly pod: PodInfo }>(victims: readonly T[]): T[] {
    const fresh = victims.filter(({ pod }) => !this.isLeaving(pod));
    for (const { pod } of victims)
      if (!this.orderedAt.has(pod.uid)) this.orderedAt.set(pod.uid, this.clock.now());
    return fresh;
  }

  forget(uid: string): void {
    this.orderedAt.delete(uid);
    this.refusals.delete(uid);
  }

  /** Gives up on the evictions that have not happened in time, and says whether there were any. */
  expire(): boolean {
    const [now, before] = [this.clock.now(), this.orderedAt.size];
    for (const [uid, at] of this.orderedAt) {
      if (msBetween(at, now) < EVICTION_TIMEOUT_MS || this.cluster.placementOf(uid)?.pod.terminating)
        continue;
      this.orderedAt.delete(uid);
      this.refusals.set(uid, (this.refusals.get(uid) ?? 0) + 1);
    }
    return this.orderedAt.size < before;
  }

  /** The victims on the pod's nominated node that have yet to leave. */
  awaitedBy(preemptor: PodInfo): PodInfo[] {
    const pods = this.cluster.nominationOf(preemptor.uid)?.node.pods.values() ?? [];
    const isVictim = (pod: PodInfo) => this.orderedAt.has(pod.uid) || (pod.terminating && pod.preempted);
    return [...pods].filter((pod) => mayDisplace(preemptor, pod) && isVictim(pod));
  }

  /** What a search for victims must know of earlier ones. Budgets are charged with what their status cannot show yet. */
  history(): Omit<PreemptionSearch, 'weightOf'> {
    const ordered = [...this.orderedAt.keys()].flatMap((uid) => this.cluster.placementOf(uid) ?? []);
    const allowance = new DisruptionAllowance(this.cluster.objects.budgets, this.strict);
    allowance.spend(ordered.map(({ pod }) => pod).filter((pod) => !pod.terminating));
    return {
      allowance,
      emptying: [...new Set(ordered.slice(-MAX_EMPTYING).map(({ node }) => node))],
      isLeaving: (pod) => this.isLeaving(pod),
      refusalsOf: ({ uid }) => this.refusals.get(uid) ?? 0,
    };
  }

  private isLeaving(pod: PodInfo): boolean {
    return pod.terminating || this.orderedAt.has(pod.uid);
  }
}
