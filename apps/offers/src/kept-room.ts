import type { Cluster, Placed } from '@tender/placement';
import type { Gang } from './gang.js';

/** Nominates these members of the gang, and no others. */
export function keepOnly(cluster: Cluster, gang: Gang, placements: readonly Placed[]): void {
  const kept = new Set(placements.map(({ pod }) => pod.uid));
  for (const { pod } of gang.pending) if (!kept.has(pod.uid)) cluster.unnominate(pod.uid);
  for (const { pod, node } of placements) cluster.nominate(pod, node.info.name);
}
