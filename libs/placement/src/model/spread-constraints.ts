import type { V1TopologySpreadConstraint } from '@kubernetes/client-node';
import { labelOf, selectorOf, type Labels, type Selector } from '@tender/kube-model';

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
