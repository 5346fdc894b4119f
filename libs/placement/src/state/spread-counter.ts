import { untoleratedTaint, matches } from '@tender/kube-model';
import { satisfiesNodeAffinity } from '../model/node-selector.js';
import type { PodInfo } from '../model/pod.js';
import type { Policy } from '../model/policy.js';
import { spreadSelector, type SpreadConstraint } from '../model/spread-constraints.js';
import type { Cluster } from './cluster.js';
import type { DomainCounter } from './domain-counter.js';
import { hintsFor } from './label-index.js';

/** Counts the pods that the constraint spreads, on the nodes that carry every one of `requiredKeys`. */
export function spreadCounter(
  constraint: SpreadConstraint,
  requiredKeys: readonly string[],
  { namespace, labels, requirements }: PodInfo,
  cluster: Cluster,
  policy: Policy,
): DomainCounter {
  const { topologyKey, honoursNodeAffinity, honoursTaints } = constraint;
  const selector = spreadSelector(constraint, labels);
  const nodeRules = [
    honoursNodeAffinity && [requirements.nodeSelector, requirements.nodeTerms],
    honoursTaints && requirements.tolerations,
  ];
  const admitted = JSON.stringify([requiredKeys, nodeRules]);
  return cluster.counter(JSON.stringify(['spread', namespace, selector]) + admitted, {
    topologyKey,
    hints: hintsFor(selector, [namespace]),
    // Unlike everywhere else, an empty selector counts nothing.
    counts: (pod) =>
      !!selector?.length && pod.namespace === namespace && !pod.terminating && matches(selector, pod.labels),
    admits: {
      id: admitted,
      test: (node) =>
        requiredKeys.every((key) => Object.hasOwn(node.labels, key)) &&
        (!honoursNodeAffinity ||
          (satisfiesNodeAffinity(requirements, node) && matches(policy.pool, node.labels))) &&
        (!honoursTaints || !untoleratedTaint(requirements.tolerations, node.taints)),
    },
  });
}
