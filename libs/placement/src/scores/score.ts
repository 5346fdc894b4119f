import type { Policy } from '../model/policy.js';
import type { NodeInfo, NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { NodeRange } from '../search/node-range.js';
import type { Cluster } from '../state/cluster.js';
import type { Grouping } from '../state/node-groups.js';

/** A node that the pod fits, standing for `count` nodes of its group. */
export interface Candidate {
  readonly node: NodeState;
  readonly count: number;
}

/** A whole number from 0 to 100 that depends on the node and its pods alone. */
export interface OwnScore {
  readonly of: (node: NodeState) => number;
  /** No node of the range scores more. The closer this is, the fewer nodes a search visits. */
  readonly atMost: (range: NodeRange) => number;
}

/** Whole numbers from 0 to 100 that are scaled against the other nodes that the pod fits. */
export interface RelativeScore {
  /** Nobody has asked for it, so it does not outweigh the packing of devices. */
  readonly isDefault?: boolean;
  /** As for a Check: nodes of one group always score the same. */
  readonly grouping: Grouping;
  readonly score: (candidates: readonly Candidate[]) => number[];
}

export interface Scorer {
  readonly weight: number;
  /** As for a Filter. It returns nothing if every node would score the same. */
  prepare(pod: PodInfo, cluster: Cluster, policy: Policy): OwnScore | RelativeScore | undefined;
}

/** `Math.max(...values)` overflows the stack on a large cluster. */
export function rangeOf(values: readonly number[]): { min: number; max: number } {
  return {
    min: values.reduce((a, b) => Math.min(a, b), Infinity),
    max: values.reduce((a, b) => Math.max(a, b), -Infinity),
  };
}

/** Scores each node by its share of the highest raw value. `id` is equal wherever `raw` is. */
export function shareOfHighest(
  id: string,
  raw: (node: NodeInfo) => number,
  finish = (share: number) => share,
): RelativeScore {
  return {
    grouping: { trait: { id, of: raw } },
    score(candidates) {
      const values = candidates.map(({ node }) => raw(node.info));
      const { max } = rangeOf(values);
      return values.map((value) => finish(max && Math.floor((100 * value) / max)));
    },
  };
}
