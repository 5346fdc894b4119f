import type { V1TopologySpreadConstraint } from '@kubernetes/client-node';
import { barringTaint, labelOf, matches, selectorOf, type Labels, type Selector } from '@tender/kube-model';
import type { Policy } from '../filters/filter.js';
import type { Cluster } from '../state/cluster.js';
import type { DomainCounter } from '../state/domain-counter.js';
import { hintFor } from '../state/label-index.js';
import { satisfiesNodeAffinity } from './node-selector.js';
import type { PodInfo } from './pod.js';

export interface SpreadConstraint {
  readonly hard: boolean;
  readonly topologyKey: string;
  readonly maxSkew: number;
  readonly minDomains: number;
  readonly selector: Selector | undefined;
  readonly matchLabelKeys: readonly string[];
  readonly honoursNodeAffinity: boolean;
  readonly honoursTaints: boolean;
}

export function readSpreadConstraint(constraint: V1TopologySpreadConstraint): SpreadConstraint {
  return {
    hard: constraint.whenUnsatisfiable === 'DoNotSchedule',
    topologyKey: constraint.topologyKey,
    maxSkew: constraint.maxSkew,
    minDomains: constraint.minDomains ?? 1,
    selector: constraint.labelSelector && selectorOf(constraint.labelSelector),
    matchLabelKeys: constraint.matchLabelKeys ?? [],
    honoursNodeAffinity: constraint.nodeAffinityPolicy !== 'Ignore',
    honoursTaints: constraint.nodeTaintsPolicy === 'Honor',
  };
}

export function spreadSelector(
  { selector, matchLabelKeys }: SpreadConstraint,
  labels: Labels,
): Selector | undefined {
  const own = matchLabelKeys.flatMap((key) => {
    const value = labelOf(labels, key);
    return value === undefined ? [] : { key, operator: 'In', values: [value] };
  });
  return selector && [...selector, ...own];
}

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
    hint: hintFor(selector),
    // Unlike everywhere else, an empty selector counts nothing.
    counts: (pod) =>
      !!selector?.length && pod.namespace === namespace && !pod.terminating && matches(selector, pod.labels),
    admits: {
      id: admitted,
      test: (node) =>
        requiredKeys.every((key) => Object.hasOwn(node.labels, key)) &&
        (!honoursNodeAffinity ||
          (satisfiesNodeAffinity(requirements, node) && matches(policy.pool, node.labels))) &&
        (!honoursTaints || !barringTaint(requirements.tolerations, node.taints)),
    },
  });
}
