import {
  couldMakeRoom,
  oneOfEachKind,
  type Change,
  type Matcher,
  type NodeState,
  type PodInfo,
} from '@tender/placement';
import { podsOf, type Unit } from './unit.js';

/** For a gang with more kinds of member, checking each costs about as much as trying the gang. */
const MAX_KINDS_CHECKED = 16;

/** What has happened in the cluster over some time. */
export class ClusterChanges {
  readonly kinds = new Set<Change>();
  /** The kinds that concern no one node. */
  private readonly global = new Set<Change>();
  /** Nodes that changed or lost a pod. */
  private readonly nodes = new Set<NodeState>();

  add(change: Change, node: NodeState | undefined): void {
    this.kinds.add(change);
    if (!node) this.global.add(change);
    else if (change !== 'pod-arrived') this.nodes.add(node);
  }

  mayConcern(node: NodeState): boolean {
    return this.global.size > 0 || this.nodes.has(node);
  }

  /** A cheap test for a unit that was refused before these changes. It may say yes wrongly, but never no. */
  mayHelp(unit: Unit, matcher: Matcher): boolean {
    // Its own reservation would refuse each member on the nodes of the others.
    if (unit.kind === 'gang' && unit.pending.keys().some((uid) => matcher.cluster.nominationOf(uid)))
      return true;
    return kindsOf(unit)?.some((pod) => this.mayHelpPod(pod, matcher)) ?? true;
  }

  private mayHelpPod(pod: PodInfo, matcher: Matcher): boolean {
    const filters = matcher.filtersFor(pod);
    const { mayPreempt } = pod.requirements;
    if ((mayPreempt && this.global.has('budget')) || !filters.curedBy.isDisjointFrom(this.global))
      return true;
    if (filters.blocked || filters.curedBy.isDisjointFrom(this.kinds)) return false;
    const nominated = matcher.cluster.nominationOf(pod.uid)?.node;
    if (!filters.isLocal || (nominated && this.nodes.has(nominated))) return true;
    // Every other node has refused it already.
    return this.nodes.values().some((node) => {
      const refusal = filters.refuse(node);
      return !refusal || (mayPreempt && refusal.evictionHelps && couldMakeRoom(pod, node));
    });
  }
}

/** The kinds of change that could give the unit room. Undefined means that any could. */
export function curesOf(unit: Unit, matcher: Matcher): ReadonlySet<Change> | undefined {
  const pods = kindsOf(unit);
  if (!pods) return undefined;
  const cures = new Set(pods.flatMap((pod) => [...matcher.filtersFor(pod).curedBy]));
  return pods.some(({ requirements }) => requirements.mayPreempt) ? cures.add('budget') : cures;
}

/** Pods that stand for the whole unit, or nothing if only a try can tell whether it fits. */
function kindsOf(unit: Unit): PodInfo[] | undefined {
  if (unit.kind === 'pod') return [unit.pod];
  const members = podsOf(unit).map(({ pod }) => pod);
  // A partly bound gang may take reserved room, and each member has PVCs of its own.
  if (unit.bound.size > 0 || members.some(({ requirements }) => requirements.withoutPvcs)) return undefined;
  const kinds = oneOfEachKind(members);
  return kinds.length <= MAX_KINDS_CHECKED ? kinds : undefined;
}
