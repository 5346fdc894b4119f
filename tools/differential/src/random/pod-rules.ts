import type {
  V1LabelSelector,
  V1PodAffinity,
  V1PodAffinityTerm,
  V1TopologySpreadConstraint,
} from '@kubernetes/client-node';
import { HOST, ZONE, type Dice } from '@tender/harness';
import { withoutAbsent } from './nodes.js';
import { OTHER_NAMESPACES } from './vocabulary.js';

export function randomLabels(dice: Dice): Record<string, string> {
  return withoutAbsent({
    app: dice.one('a', 'a', 'b', 'b', 'c', undefined),
    tier: dice.maybe(0.4, () => 'x'),
    release: dice.maybe(0.6, () => dice.one('1', '2')),
  });
}

/** For affinity or anti-affinity. `required` is how likely it is to have hard terms. */
export function randomPodTerms(dice: Dice, required: number): V1PodAffinity {
  return {
    requiredDuringSchedulingIgnoredDuringExecution: dice.maybe(required, () =>
      dice.few(2, () => randomTerm(dice)),
    ),
    preferredDuringSchedulingIgnoredDuringExecution: dice.maybe(0.4, () =>
      dice.few(2, () => ({ weight: dice.one(1, 30, 100), podAffinityTerm: randomTerm(dice) })),
    ),
  };
}

export function randomSpread(dice: Dice, ownApp = 'a'): V1TopologySpreadConstraint[] {
  const constraints = dice.few(3, () => {
    const hard = dice.chance(0.75);
    const labelSelector = dice.chance(0.5) ? { matchLabels: { app: ownApp } } : randomSelector(dice);
    return {
      topologyKey: randomKey(dice),
      labelSelector,
      maxSkew: dice.one(1, 1, 1, 2),
      whenUnsatisfiable: hard ? 'DoNotSchedule' : 'ScheduleAnyway',
      minDomains: dice.maybe(hard ? 0.3 : 0, () => dice.between(2, 6)),
      matchLabelKeys: dice.maybe(labelSelector ? 0.25 : 0, () => ['release']),
      nodeAffinityPolicy: dice.one('Honor', 'Ignore', 'Ignore', undefined),
      nodeTaintsPolicy: dice.one('Honor', 'Ignore', undefined),
    };
  });
  // The API server takes one constraint of each kind for a key.
  return [...new Map(constraints.map((one) => [one.topologyKey + one.whenUnsatisfiable, one])).values()];
}

const randomKey = (dice: Dice) => dice.one(HOST, HOST, ZONE, ZONE, 'rack');

function randomTerm(dice: Dice): V1PodAffinityTerm {
  const labelSelector = randomSelector(dice);
  return {
    topologyKey: randomKey(dice),
    labelSelector,
    namespaces: dice.maybe(0.2, () => [dice.one('default', ...OTHER_NAMESPACES)]),
    namespaceSelector: dice.maybe(0.35, () =>
      dice.one<V1LabelSelector>(
        {},
        { matchLabels: { team: 't' } },
        { matchExpressions: [{ key: 'team', operator: 'NotIn', values: ['t'] }] },
        { matchExpressions: [{ key: 'team', operator: 'DoesNotExist' }] },
      ),
    ),
    ...dice.maybe(labelSelector ? 0.25 : 0, () => ({
      [dice.one('matchLabelKeys', 'mismatchLabelKeys')]: ['release'],
    })),
  };
}

function randomSelector(dice: Dice): V1LabelSelector | undefined {
  if (dice.chance(0.1)) return dice.one({}, undefined);
  if (dice.chance(0.6)) return { matchLabels: { app: dice.one('a', 'a', 'b', 'c') } };
  const expression = dice.one(
    { key: 'app', operator: dice.one('In', 'NotIn'), values: ['a', 'b'].slice(0, dice.between(1, 2)) },
    { key: 'tier', operator: dice.one('Exists', 'DoesNotExist') },
  );
  return { matchExpressions: [expression] };
}
