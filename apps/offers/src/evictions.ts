import {
  DisruptionAllowance,
  type Cluster,
  type NodeState,
  type PodInfo,
  type PreemptionSearch,
} from '@tender/placement';

/** A victim that is not terminating by then was refused by the API server, and the search starts over. */
const PATIENCE_MS = 10_000;
/** Room that earlier evictions left over has usually been taken by the next preemptors. */
const MAX_EMPTYING = 32;

/** The victims that binders were told to evict, until they are gone. */
export class Evictions {
  private readonly orderedAt = new Map<string, number>();
  private readonly refusals = new Map<string, number>();

  constructor(
    private readonly cluster: Cluster,
    readonly strict: boolean,
  ) {}

  /** Records the victims, and returns those that no earlier order covers. */
  order<T extends { readonly pod: PodInfo }>(victims: readonly T[], now: number): T[] {
    const fresh = victims.filter(({ pod }) => !this.isLeaving(pod));
    for (const { pod } of victims) if (!this.orderedAt.has(pod.uid)) this.orderedAt.set(pod.uid, now);
    return fresh;
  }

  forget(uid: string): void {
    this.orderedAt.delete(uid);
    this.refusals.delete(uid);
  }

  /** Gives up on the evictions that have not happened in time, and returns their nodes. */
  expire(now: number): NodeState[] {
    const nodes = [];
    for (const [uid, at] of this.orderedAt) {
      const placed = now - at >= PATIENCE_MS ? this.cluster.placementOf(uid) : undefined;
      if (!placed || placed.pod.terminating) continue;
      this.orderedAt.delete(uid);
      this.refusals.set(uid, (this.refusals.get(uid) ?? 0) + 1);
      nodes.push(placed.node);
    }
    return nodes;
  }

  /** The victims on the pod's nominated node that have yet to leave. */
  awaitedBy({ uid, requirements }: PodInfo): PodInfo[] {
    const pods = this.cluster.nominationOf(uid)?.node.pods.values() ?? [];
    const isVictim = (pod: PodInfo) => this.orderedAt.has(pod.uid) || (pod.terminating && pod.preempted);
    return [...pods].filter((pod) => pod.requirements.priority < requirements.priority && isVictim(pod));
  }

  /** What a search for victims must know of earlier ones. Budgets are charged with what their status cannot show yet. */
  history(): Omit<PreemptionSearch, 'weightOf' | 'ownGang'> {
    const ordered = [...this.orderedAt.keys()].flatMap((uid) => this.cluster.placementOf(uid) ?? []);
    const unseen = ordered.map(({ pod }) => pod).filter((pod) => !pod.terminating);
    const allowance = new DisruptionAllowance(this.cluster.objects.budgets, this.strict);
    allowance.spend(unseen);
    return {
      allowance,
      charges: unseen.map(({ uid }) => uid).join(),
      emptying: [...new Set(ordered.slice(-MAX_EMPTYING).map(({ node }) => node))],
      isLeaving: (pod) => this.isLeaving(pod),
      refusalsOf: ({ uid }) => this.refusals.get(uid) ?? 0,
    };
  }

  private isLeaving(pod: PodInfo): boolean {
    return pod.terminating || this.orderedAt.has(pod.uid);
  }
}
