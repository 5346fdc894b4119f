import type { Cluster } from './cluster.js';
import type { NodeState } from './node.js';
import type { PodInfo } from './pod.js';
import type { Policy } from './rule.js';
import type { Candidate, OwnScore, RelativeScore } from './score.js';
import { SCORERS } from './scores/index.js';

export interface Scored {
  readonly node: NodeState;
  readonly score: number;
  /** Scores are whole numbers, so small pods tie. The lower value then wins. */
  readonly crowding: number;
}

export const bestFirst = (a: Scored, b: Scored) =>
  b.score - a.score || a.crowding - b.crowding || a.node.order - b.node.order;

/** The weighted scores, prepared for one class of pods. It is good for one generation of the cluster. */
export class Scoring {
  private readonly own: { weight: number; score: OwnScore }[] = [];
  private readonly relative: (RelativeScore & { weight: number })[] = [];
  private readonly packs: boolean;

  constructor(pod: PodInfo, cluster: Cluster, policy: Policy) {
    this.packs = policy.profile === 'pack';
    for (const scorer of SCORERS) {
      const prepared = scorer.prepare(pod, cluster, policy);
      if (typeof prepared === 'function') this.own.push({ weight: scorer.weight, score: prepared });
      else if (prepared) this.relative.push({ weight: scorer.weight, ...prepared });
    }
  }

  /** The part of the score that depends on this node alone. */
  ownScore(node: NodeState): Scored {
    let total = 0;
    for (const { weight, score } of this.own) total += weight * score(node);
    return { node, score: total, crowding: this.packs ? -node.pods.size : node.pods.size };
  }

  /** Nodes of one group differ only in their own scores. */
  groupOf(node: NodeState): string {
    let group = '';
    for (const { groupOf } of this.relative) group += `${groupOf(node)};`;
    return group;
  }

  /** Adds the relative scores to the own ones. The candidates must stand for all the nodes that fit. */
  totals(candidates: readonly (Scored & Candidate)[]): Scored[] {
    const parts = this.relative.map(({ weight, score }) => ({ weight, values: score(candidates) }));
    return candidates.map(({ node, score, crowding }, index) => ({
      node,
      crowding,
      score: parts.reduce((total, { weight, values }) => total + weight * (values[index] ?? 0), score),
    }));
  }
}
