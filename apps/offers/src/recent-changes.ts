import type { Change, Matcher, NodeState, PodInfo, Preemptor } from '@tender/placement';

/** What has happened since every waiting pod was last known not to fit. */
export class RecentChanges {
  private readonly kinds = new Set<Change>();
  private readonly nodes = new Set<NodeState>();

  constructor(
    private readonly matcher: Matcher,
    private readonly preemptor: Preemptor,
  ) {}

  add(change: Change, node: NodeState | undefined): void {
    this.kinds.add(change);
    if (node && change !== 'pod-arrived') this.nodes.add(node);
  }

  clear(): void {
    this.kinds.clear();
    this.nodes.clear();
  }

  /** A cheap test that may say yes wrongly, but never no. */
  mayHelp(pod: PodInfo): boolean {
    const { kinds } = this;
    const preempts = this.preemptor.mayHelp(pod);
    if (preempts && kinds.has('budget')) return true;
    const plan = this.matcher.filtersFor(pod);
    if (plan.curedBy.isDisjointFrom(kinds) || plan.blocked) return false;
    if (
      !plan.isLocal ||
      (kinds.has('storage') && plan.curedBy.has('storage')) ||
      this.matcher.cluster.nominationOf(pod.uid)
    )
      return true;
    // Every other node has refused it already.
    return this.nodes.values().some((node) => {
      const refusal = plan.refuse(node);
      return (
        !refusal ||
        (preempts &&
          refusal.evictionHelps &&
          node.pods.values().some(({ requirements }) => requirements.priority < pod.requirements.priority))
      );
    });
  }
}
