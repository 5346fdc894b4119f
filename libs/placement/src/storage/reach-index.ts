import { labelOf, type Labels, type Selector } from '@tender/kube-model';

interface Reachable {
  readonly className: string;
  readonly reach: readonly Selector[] | undefined;
}

/** Volumes or capacities, by class and by a node label that they need, so that a node's own are found directly. */
export class ReachIndex<T extends Reachable> {
  private readonly buckets = new Map<string, Set<T>>();
  private readonly labelKeys = new Set<string>();

  add(item: T): void {
    for (const { id, key } of bucketsOf(item)) {
      if (key !== undefined) this.labelKeys.add(key);
      this.buckets.set(id, (this.buckets.get(id) ?? new Set<T>()).add(item));
    }
  }

  delete(item: T): void {
    for (const { id } of bucketsOf(item)) {
      const bucket = this.buckets.get(id);
      if (bucket?.delete(item) && bucket.size === 0) this.buckets.delete(id);
    }
  }

  /** These hold all that the node reaches, and maybe more. */
  bucketsFor(className: string, node: Labels): ReadonlySet<T>[] {
    const ids = [className];
    for (const key of this.labelKeys) ids.push(`${className} ${key}=${labelOf(node, key)}`);
    return ids.flatMap((id) => this.buckets.get(id) ?? []);
  }
}

function bucketsOf({ className, reach }: Reachable): { id: string; key?: string }[] {
  const needed = reach?.map((selector) => selector.find(({ operator }) => operator === 'In'));
  if (!needed?.every((requirement) => requirement !== undefined)) return [{ id: className }];
  return needed.flatMap(({ key, values = [] }) =>
    values.map((value) => ({ id: `${className} ${key}=${value}`, key })),
  );
}
