import type { PodInfo } from '../model/pod.js';
import { heldImagesOf } from '../scores/image-locality.js';
import type { Cluster } from '../state/cluster.js';
import { termsSelecting } from '../state/term-counters.js';
import { LARGE_CLUSTER } from './node-finder.js';

/** In a large cluster, an image's share of the nodes counts in these steps. Each is worth 2 points at most. */
const SHARE_STEPS = 50;

/**
 * All that the filters and scores read while they are prepared for a pod, besides counters and storage. While it stays
 * the same they stay good, whichever nodes, Services and controllers come, change and go.
 */
export function classInputsOf(pod: PodInfo, cluster: Cluster): string {
  const isLarge = cluster.nodes.size >= LARGE_CLUSTER;
  return JSON.stringify([
    cluster.softTaints > 0,
    [...cluster.deviceNodes.keys()].sort(),
    pod.requirements.spread.length === 0 && cluster.objects.peersOf(pod),
    termsSelecting(pod, cluster).map(({ key }) => key),
    heldImagesOf(pod, cluster).map(({ name, share }) => [
      name,
      isLarge ? Math.round(share * SHARE_STEPS) : share,
      cluster.images.mostBytes.get(name),
    ]),
    // A selector that fails on any one node holds the pod.
    pod.requirements.devices && cluster.generation,
  ]);
}
