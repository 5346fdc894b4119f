import { node, ZONE, type Manifest, type Dice } from '@tender/harness';
import { BETA_ZONE, GPU, IMAGES, NODE_NAMES, ZONES } from './vocabulary.js';

/** One is cordoned, and at least one has taints. */
export function randomNodes(dice: Dice): Manifest[] {
  const cordoned = dice.one(...NODE_NAMES);
  const tainted = dice.one(...NODE_NAMES);
  return NODE_NAMES.map((name) => {
    const labels = {
      [ZONE]: dice.maybe(0.85, () => dice.one(...ZONES)),
      [BETA_ZONE]: dice.maybe(0.1, () => dice.one(...ZONES)),
      rack: dice.maybe(0.6, () => dice.one('r0', 'r1', '')),
      size: dice.maybe(0.7, () => dice.one('1', '5', '10', 'large')),
    };
    const made = node(name, {
      labels: withoutAbsent(labels),
      allocatable: withoutAbsent({
        cpu: dice.one('2', '3', '4'),
        memory: dice.one('4Gi', '6Gi', '6G'),
        pods: dice.one('3', '4', '110', '110', '110', '110'),
        'ephemeral-storage': dice.maybe(0.8, () => dice.one('1Gi', '3Gi')),
        'hugepages-2Mi': dice.maybe(0.5, () => '4Mi'),
        [GPU]: dice.maybe(0.6, () => dice.one('1', '2')),
      }),
      unschedulable: name === cordoned,
      taints: dice.maybe(name === tainted ? 1 : 0.15, () =>
        dice.few(2, (index) => ({
          key: `k${index}`,
          value: dice.one('v', 'w', undefined),
          effect: dice.one('NoSchedule', 'NoExecute', 'PreferNoSchedule'),
        })),
      ),
    });
    const images = IMAGES.filter(() => dice.chance(0.3)).map((image) => ({
      names: [image],
      sizeBytes: 2 ** 29,
    }));
    return { ...made, status: { ...made.status, images } };
  });
}

export function withoutAbsent(values: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
}
