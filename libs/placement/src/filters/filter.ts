import type { Selector } from '@tender/kube-model';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Policy } from '../model/policy.js';
import type { Change } from '../state/change.js';
import type { Cluster } from '../state/cluster.js';
import type { Grouping } from '../state/node-groups.js';
import type { Refusal } from './refusal.js';

export type { Refusal };

export interface Check {
  refuse(node: NodeState): Refusal | undefined;
  /** Needed if the verdict depends on pods of other nodes. Nodes of one group always share a verdict. */
  readonly grouping?: Grouping;
  /** For each of these lists, a node that passes matches one of its selectors. It spares the search for a pinned pod. */
  readonly within?: readonly (readonly Selector[])[];
}

/** The pod can go nowhere, whatever the node. */
export interface Blocked {
  readonly blocked: Refusal;
}

export interface Filter {
  readonly curedBy: readonly Change[];
  /**
   * Runs once for each class of pods, and returns nothing if the rule does not concern them. The result
   * is used for as long as `classInputsOf` gives the same, so that must list what this reads of the cluster.
   */
  prepare(pod: PodInfo, cluster: Cluster, policy: Policy): Check | Blocked | undefined;
}
