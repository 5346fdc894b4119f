import type { Labels, Selector } from '@tender/kube-model';
import { reaches } from './records.js';

/** Things that only some nodes can reach. With a local disk on each node, trying all on all would be quadratic. */
export class ByReach<T extends { readonly reach: readonly Selector[] | undefined }> {
  private readonly byLabel = new Map<string, T[]>();
  private readonly others: T[] = [];

  constructor(things: readonly T[]) {
    for (const thing of things) {
      const needed = thing.reach?.map((selector) => selector.find(({ operator }) => operator === 'In'));
      if (!needed?.every((requirement) => requirement !== undefined)) this.others.push(thing);
      else
        for (const { key, values = [] } of needed)
          for (const value of values) this.file(`${key}=${value}`, thing);
    }
  }

  /** The earliest that the node reaches and `accept` takes, from each list that may hold one. */
  firsts(node: Labels, accept: (thing: T) => boolean = () => true): T[] {
    const filed =
      this.byLabel.size > 0
        ? Object.entries(node).map(([key, value]) => this.byLabel.get(`${key}=${value}`))
        : [];
    return [...filed, this.others].flatMap(
      (things) => things?.find((thing) => reaches(thing, node) && accept(thing)) ?? [],
    );
  }

  private file(label: string, thing: T): void {
    const things = this.byLabel.get(label);
    if (things) things.push(thing);
    else this.byLabel.set(label, [thing]);
  }
}
