import { CLUSTER_VIEWER } from '../explain/viewer.js';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Cluster } from '../state/cluster.js';
import type { Check, Refusal } from './filter.js';
import type { Policy } from '../model/policy.js';
import type { Change } from '../state/change.js';
import type { Grouping } from '../state/node-groups.js';
import { FILTERS } from './index.js';
import { keepsRoomFrom, RoomReserved } from './reserved-room.js';

/** The filters, prepared for one class of pods. */
export class PreparedFilters {
  readonly blocked: Refusal | undefined;
  readonly curedBy = new Set<Change>();
  /** Whether each node's verdict depends on that node's pods alone. */
  readonly isLocal: boolean;
  readonly groupings: readonly Grouping[];
  private readonly checks: Check[] = [];
  private readonly localChecks: Check[];

  /** `pod` is any one of the class. */
  constructor(
    readonly pod: PodInfo,
    readonly cluster: Cluster,
    readonly policy: Policy,
  ) {
    for (const filter of FILTERS) {
      const prepared = filter.prepare(pod, cluster, policy);
      if (!prepared) continue;
      for (const change of filter.curedBy) this.curedBy.add(change);
      if ('blocked' in prepared) this.blocked ??= prepared.blocked;
      else this.checks.push(prepared);
    }
    for (const { key } of pod.requirements.volumes.pvcs) this.curedBy.add(`pvc ${key}`);
    this.localChecks = this.checks.filter(({ grouping }) => !grouping);
    this.groupings = this.checks.flatMap(({ grouping }) => grouping ?? []);
    this.isLocal = this.groupings.length === 0;
  }

  /** The node's first refusal. A pod's own nomination counts against it: see `Matcher.withoutNominations`. */
  refuse(node: NodeState): Refusal | undefined {
    return this.blocked ?? this.firstRefusal(this.checks, node);
  }

  /** The same, by the rules that read only this node's pods. */
  refuseLocally(node: NodeState): Refusal | undefined {
    return this.blocked ?? this.firstRefusal(this.localChecks, node);
  }

  /** Every rule's refusal. */
  refusals(node: NodeState): Refusal[] {
    return this.blocked
      ? [this.blocked]
      : this.checks.flatMap((check) => this.fullRefusal(check, node) ?? []);
  }

  /** All nodes that could pass, if labels or names tie the pod to at most `max`. */
  pinnedTo(max: number): Set<NodeState> | undefined {
    for (const { within = [] } of this.checks) {
      for (const selectors of within) {
        const nodes = this.cluster.nodeIndex.find(selectors, max);
        if (nodes) return nodes;
      }
    }
    return undefined;
  }

  /** Whether a rule refuses the node, and with it every other of its group. */
  refusesGroupOf(node: NodeState): boolean {
    return this.checks.some((check) => check.grouping && check.refuse(node));
  }

  /** The nominees whose room on the node is kept from this class. */
  nomineesAhead({ nominees }: NodeState): PodInfo[] {
    if (nominees.size === 0) return [];
    return [...nominees.values()].filter(
      (nominee) => keepsRoomFrom(nominee, this.pod) && !this.cluster.placementOf(nominee.uid),
    );
  }

  /** A node must pass both with and without the nominees, since they may never come. */
  private firstRefusal(checks: readonly Check[], node: NodeState): Refusal | undefined {
    const refusal = firstOf(checks, node);
    if (refusal || node.nominees.size === 0) return refusal;
    const nominees = this.nomineesAhead(node);
    const cause = this.besideNominees(nominees, checks, node);
    return cause && new RoomReserved(cause, nominees);
  }

  /** Where both fail, this counts the kept room too: curing only the rest would not do. */
  private fullRefusal(check: Check, node: NodeState): Refusal | undefined {
    const alone = check.refuse(node);
    const nominees = this.nomineesAhead(node);
    const beside = nominees.length > 0 ? this.besideNominees(nominees, [check], node) : undefined;
    if (!beside || (alone && CLUSTER_VIEWER.detailOf(beside) === CLUSTER_VIEWER.detailOf(alone)))
      return alone;
    return new RoomReserved(beside, nominees, alone);
  }

  private besideNominees(
    nominees: readonly PodInfo[],
    checks: readonly Check[],
    node: NodeState,
  ): Refusal | undefined {
    for (const nominee of nominees) this.cluster.suppose(nominee, node, true);
    try {
      return firstOf(checks, node);
    } finally {
      for (const nominee of nominees) this.cluster.suppose(nominee, node, false);
    }
  }
}

function firstOf(checks: readonly Check[], node: NodeState): Refusal | undefined {
  for (const check of checks) {
    const refusal = check.refuse(node);
    if (refusal) return refusal;
  }
  return undefined;
}
