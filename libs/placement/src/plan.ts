import type { Cluster } from './cluster.js';
import type { NodeState } from './node.js';
import type { PodInfo } from './pod.js';
import type { Change, Check, Policy, Refusal } from './rule.js';
import { RULES } from './rules/index.js';
import { leastAllocated } from './scores/allocation.js';

/** The rules and scores, prepared for one class of pods. It is good for one generation of the cluster. */
export class Plan {
  readonly blocked: Refusal | undefined;
  readonly curedBy = new Set<Change>();
  readonly score: (node: NodeState) => number;
  private readonly checks: Check[] = [];

  constructor(
    readonly pod: PodInfo,
    readonly cluster: Cluster,
    policy: Policy,
  ) {
    for (const rule of RULES) {
      const prepared = rule.prepare(pod, cluster, policy);
      if (!prepared) continue;
      for (const change of rule.curedBy) this.curedBy.add(change);
      if ('blocked' in prepared) this.blocked ??= prepared.blocked;
      else this.checks.push(prepared);
    }
    this.score = leastAllocated(pod);
  }

  refuse(node: NodeState): Refusal | undefined {
    if (this.blocked) return this.blocked;
    for (const check of this.checks) {
      const refusal = check.refuse(node);
      if (refusal) return refusal;
    }
    return undefined;
  }
}
