import { NAMES } from '@tender/contracts';
import { numbered, pod, priorityClass, type Dice, type Manifest, type PodOptions } from '@tender/harness';

export type Pool = 'nodes' | 'lent';

/** Pods that are created together and deleted together: one pod, or a gang. */
export interface Job {
  readonly pool: Pool;
  readonly pods: readonly Manifest[];
  readonly milliCpuEach: number;
  /** How long it keeps its room. */
  readonly lifeMs: number;
}

/** With ranks, a new leader gives claimed room to other pods, so a late Binding would overfill the node. */
const RANKS = ['low', 'middle', 'high'] as const;
export const PRIORITY_CLASSES = [...RANKS, 'canary'].map((name, rank) => priorityClass(name, rank + 1));

const PLACES: Record<Pool, PodOptions> = {
  nodes: {},
  lent: { tolerations: [{ key: NAMES.lent, operator: 'Exists' }], nodeSelector: { [NAMES.lent]: 'true' } },
};

export function randomJob(dice: Dice, pool: Pool, name: string): Job {
  const size = pool === 'nodes' && dice.chance(0.15) ? dice.between(2, 4) : 1;
  const milliCpuEach = size > 1 ? 1000 : dice.one(500, 1000, 1000, 2000);
  const gang = { [NAMES.gangAnnotation]: name, [NAMES.gangSizeAnnotation]: String(size) };
  const options = {
    ...PLACES[pool],
    priorityClassName: dice.one(...RANKS),
    requests: { cpu: `${milliCpuEach}m` },
    annotations: size > 1 ? gang : undefined,
  };
  const pods = numbered(`${name}-`, size).map((member) => pod(member, options));
  return { pool, pods, milliCpuEach, lifeMs: dice.between(500, 2500) };
}

/** It asks for no room and goes first, so only a scheduler that has stopped can keep it waiting. */
export function canaryJob(pool: Pool, name: string): Job {
  const pods = [pod(name, { ...PLACES[pool], priorityClassName: 'canary' })];
  return { pool, pods, milliCpuEach: 0, lifeMs: 0 };
}

export const oversizedPod = (name: string) => pod(name, { requests: { cpu: '64' } });
