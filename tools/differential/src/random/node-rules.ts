import type {
  V1NodeAffinity,
  V1NodeSelectorRequirement,
  V1NodeSelectorTerm,
  V1Toleration,
} from '@kubernetes/client-node';
import { HOST, ZONE, type Dice } from '@tender/harness';
import { NODE_NAMES, ZONES } from './vocabulary.js';

export function randomTolerations(dice: Dice): V1Toleration[] {
  return dice.few(3, () =>
    dice.one<V1Toleration>(
      { operator: 'Exists' },
      { operator: 'Exists', effect: 'NoSchedule' },
      { key: 'node.kubernetes.io/unschedulable', operator: 'Exists' },
      {
        key: dice.one('k0', 'k1'),
        operator: 'Exists',
        effect: dice.one('NoExecute', 'PreferNoSchedule', undefined),
      },
      { key: 'k0', value: dice.one('v', 'w', undefined) },
      { key: 'k0', value: 'v', effect: 'NoExecute', tolerationSeconds: 0 },
    ),
  );
}

export function randomNodeAffinity(dice: Dice): V1NodeAffinity {
  return {
    requiredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.7, () => ({
      nodeSelectorTerms: dice.few(2, () => randomNodeTerm(dice)),
    })),
    preferredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.5, () =>
      dice.few(3, () => ({ weight: dice.one(1, 7, 100), preference: randomNodeTerm(dice) })),
    ),
  };
}

export function randomNodeTerm(dice: Dice): V1NodeSelectorTerm {
  return {
    matchExpressions: dice.maybe(0.85, () => dice.few(2, () => randomRequirement(dice))),
    matchFields: dice.maybe(0.2, () => [
      { key: 'metadata.name', operator: dice.one('In', 'NotIn'), values: [dice.one(...NODE_NAMES)] },
    ]),
  };
}

function randomRequirement(dice: Dice): V1NodeSelectorRequirement {
  return dice.one<V1NodeSelectorRequirement>(
    { key: ZONE, operator: dice.one('In', 'NotIn'), values: dice.few(2, () => dice.one(...ZONES)) },
    { key: HOST, operator: dice.one('In', 'NotIn'), values: dice.few(3, () => dice.one(...NODE_NAMES)) },
    { key: 'rack', operator: dice.one('Exists', 'DoesNotExist') },
    { key: 'size', operator: dice.one('Gt', 'Lt'), values: [dice.one('1', '5', '7')] },
  );
}
