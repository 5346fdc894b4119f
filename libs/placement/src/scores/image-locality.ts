import type { PodInfo } from '../model/pod.js';
import type { Cluster } from '../state/cluster.js';
import type { Scorer } from './score.js';

const MIN_BYTES = 23 * 2 ** 20;
const MAX_BYTES_A_CONTAINER = 1000 * 2 ** 20;

const withTag = (image: string) =>
  image.lastIndexOf(':') > image.lastIndexOf('/') ? image : `${image}:latest`;

/** The pod's images that some node has, each with the share of the nodes that do. */
export const heldImagesOf = ({ requirements }: PodInfo, { images, nodes }: Cluster) =>
  requirements.images.map(withTag).flatMap((name) => {
    const holders = images.holders.get(name);
    return holders ? { name, share: holders / nodes.size } : [];
  });

/** Prefers nodes that have the images. A rare image counts for less, or its few nodes would draw every pod. */
export const imageLocality: Scorer = {
  weight: 1,
  prepare(pod, cluster) {
    const held = heldImagesOf(pod, cluster);
    if (held.length === 0) return undefined;
    const maxBytes = MAX_BYTES_A_CONTAINER * pod.requirements.images.length;
    const scoreOf = (bytesOf: (name: string) => number | undefined) => {
      const bytes = held.reduce((sum, { name, share }) => sum + Math.floor((bytesOf(name) ?? 0) * share), 0);
      return Math.floor(
        (100 * (Math.min(Math.max(bytes, MIN_BYTES), maxBytes) - MIN_BYTES)) / (maxBytes - MIN_BYTES),
      );
    };
    const highest = scoreOf((name) => cluster.images.mostBytes.get(name));
    return { of: ({ info }) => scoreOf((name) => info.images[name]), atMost: () => highest };
  },
};
