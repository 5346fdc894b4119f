import { labelOf, type Labels, type Selector } from '@tender/kube-model';

interface Reachable {
  readonly className: string;
  readonly reach: readonly Selector[] | undefined;
  readonly bytes: bigint;
  readonly name?: string;
}

export type Sized = Pick<Reachable, 'bytes' | 'name'>;

export const bySize = ({ bytes: a, name: x = '' }: Sized, { bytes: b, name: y = '' }: Sized) =>
  Number(a - b) || x.localeCompare(y);

/** Where the first item that is not smaller than this one stands in a bucket. */
export function positionIn(bucket: readonly Sized[], item: Sized): number {
  let [low, high] = [0, bucket.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (bySize(bucket[middle] ?? item, item) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Volumes or capacities, by class and by a node label that they need, so that a node's own are found directly. */
export class ReachIndex<T extends Reachable> {
  /** Each has its smallest item first. */
  private readonly buckets = new Map<string, T[]>();
  private readonly labelKeys = new Set<string>();

  add(item: T): void {
    for (const { id, key } of bucketsOf(item)) {
      if (key !== undefined) this.labelKeys.add(key);
      const bucket = this.buckets.get(id) ?? [];
      this.buckets.set(id, bucket);
      bucket.splice(positionIn(bucket, item), 0, item);
    }
  }

  delete(item: T): void {
    for (const { id } of bucketsOf(item)) {
      const bucket = this.buckets.get(id) ?? [];
      const at = bucket.indexOf(item, positionIn(bucket, item));
      if (at >= 0) bucket.splice(at, 1);
      if (bucket.length === 0) this.buckets.delete(id);
    }
  }

  /** These hold all that the node reaches, and maybe more. */
  bucketsFor(className: string, node: Labels): (readonly T[])[] {
    const ids = [className];
    for (const key of this.labelKeys) ids.push(`${className} ${key}=${labelOf(node, key)}`);
    return ids.map((id) => this.buckets.get(id)).filter((bucket) => bucket !== undefined);
  }
}

function bucketsOf({ className, reach }: Reachable): { id: string; key?: string }[] {
  const needed = reach?.map((selector) => selector.find(({ operator }) => operator === 'In'));
  if (!needed?.every((requirement) => requirement !== undefined)) return [{ id: className }];
  return needed.flatMap(({ key, values = [] }) =>
    values.map((value) => ({ id: `${className} ${key}=${value}`, key })),
  );
}
