import { imageForKubelet } from '../pods/images.js';
import type { PodRecord } from '../pods/pod-record.js';

/** As containerd names them once they are pulled. */
export function imagesWantedBy({ uid, images }: PodRecord): string[] {
  return Object.values(images).map(({ image, isPrivate }) => {
    const name = imageForKubelet(uid, image, isPrivate);
    return /[:@][^/]*$/.test(name) ? name.replace(/:[^/@]*@/, '@') : `${name}:latest`;
  });
}

/**
 * Every name of the images that can be pulled again and are not kept, from what `ctr images list` printed. `kept` has
 * names and digests. A pull also names its image by digest, and loading an archive does not.
 */
export function unusedImages(listing: string, kept: ReadonlySet<string>): string[] {
  const rows = listing.split('\n').flatMap((line) => {
    const [name = '', , digest = ''] = line.split(/\s+/);
    const isKept = kept.has(name) || kept.has(digest) || line.includes('io.cri-containerd.pinned=pinned');
    return digest.includes(':') ? [{ name, digest, isKept }] : [];
  });
  return [...Map.groupBy(rows, ({ digest }) => digest).values()]
    .filter((names) => names.some(({ name }) => name.includes('@')) && !names.some(({ isKept }) => isKept))
    .flatMap((names) => names.map(({ name }) => name));
}
