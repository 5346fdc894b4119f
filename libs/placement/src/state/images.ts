import type { NodeInfo } from '../model/node.js';
import { addTo } from './collections.js';

/** The images that the cluster's nodes hold. */
export class Images {
  /** How many nodes hold each image. */
  readonly holders = new Map<string, number>();
  /** For each of those images, no node's copy has more bytes than this. */
  readonly mostBytes = new Map<string, number>();

  /** One node's images have changed. */
  replace(before: NodeInfo['images'], after: NodeInfo['images']): void {
    for (const [image, bytes] of Object.entries(after)) {
      addTo(this.holders, image, 1);
      this.mostBytes.set(image, Math.max(bytes, this.mostBytes.get(image) ?? 0));
    }
    for (const image of Object.keys(before)) {
      addTo(this.holders, image, -1);
      if (!this.holders.has(image)) this.mostBytes.delete(image);
    }
  }
}
