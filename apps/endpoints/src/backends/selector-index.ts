import { matches, type Labels, type Selector } from '@tender/kube-model';
import { SetMap } from '../set-map.js';

/** Finds the selectors that match a pod by looking up its labels, rather than by trying them all. */
export class SelectorIndex<Item> {
  private readonly buckets = new SetMap<Item>();
  private readonly items = new Map<Item, { selector: Selector; buckets: readonly string[] }>();

  get size(): number {
    return this.items.size;
  }

  add(item: Item, namespace: string, selector: Selector): void {
    // Index by one `In` requirement, the least shared one. Without any, every pod of the namespace is checked.
    const sizeOf = (buckets: string[]) => buckets.reduce((sum, one) => sum + this.buckets.get(one).size, 0);
    const [buckets = [namespace]] = selector
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values = [] }) => values.map((value) => bucketOf(namespace, key, value)))
      .sort((a, b) => sizeOf(a) - sizeOf(b));
    this.items.set(item, { selector, buckets });
    for (const bucket of buckets) this.buckets.add(bucket, item);
  }

  delete(item: Item): void {
    for (const bucket of this.items.get(item)?.buckets ?? []) this.buckets.delete(bucket, item);
    this.items.delete(item);
  }

  matching({ namespace, labels }: { namespace: string; labels: Labels }): Item[] {
    return [namespace, ...Object.entries(labels).map(([key, value]) => bucketOf(namespace, key, value))]
      .flatMap((bucket) => [...this.buckets.get(bucket)])
      .filter((item) => matches(this.items.get(item)?.selector ?? [], labels));
  }
}

const bucketOf = (namespace: string, key: string, value: string) => `${namespace} ${key}=${value}`;
