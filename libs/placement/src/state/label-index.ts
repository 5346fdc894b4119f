import type { Selector } from '@tender/kube-model';

/** Every pod of interest has one of the `tags`, so no other need be looked at. A tag is a label or a term's key. */
export interface IndexHint {
  readonly tags: readonly string[];
  /** Set if the tags are labels. */
  readonly labelKey?: string;
}

export const labelTag = (key: string, value: string | undefined) => `${key}=${value}`;

/** Stands for a pod's namespace, as if that were a label. */
export const NAMESPACE_KEY = 'in namespace';

const hintOf = (labelKey: string, values: readonly string[] | undefined): IndexHint => ({
  labelKey,
  tags: Array.from(new Set(values), (value) => labelTag(labelKey, value)),
});

/** Any one of them will do. The last requirement comes first, since `matchLabelKeys` add the narrowest. */
export function hintsFor(selector: Selector | undefined, namespaces?: readonly string[]): IndexHint[] {
  if (!selector) return [{ tags: [] }];
  const named = selector.filter(({ operator }) => operator === 'In').reverse();
  const hints = named.map(({ key, values }) => hintOf(key, values));
  return namespaces ? [...hints, hintOf(NAMESPACE_KEY, namespaces)] : hints;
}

/** Nothing if the selector names no value. */
export const hintFor = (selector: Selector | undefined): IndexHint | undefined => hintsFor(selector)[0];

/** Things that concern certain pods, to be found by a pod's tags. */
export class LabelIndex<T> {
  private readonly tagged = new Map<string, Set<T>>();
  private readonly untagged = new Set<T>();

  add(item: T, hint: IndexHint | undefined): void {
    if (!hint) this.untagged.add(item);
    for (const tag of hint?.tags ?? [])
      this.tagged.set(tag, (this.tagged.get(tag) ?? new Set<T>()).add(item));
  }

  delete(item: T, hint: IndexHint | undefined): void {
    this.untagged.delete(item);
    for (const tag of hint?.tags ?? []) {
      const items = this.tagged.get(tag);
      if (items?.delete(item) && items.size === 0) this.tagged.delete(tag);
    }
  }

  /** All that may concern a pod with these tags. */
  find(tags: readonly string[]): T[] {
    const found = [...this.untagged];
    for (const tag of tags) for (const item of this.tagged.get(tag) ?? []) found.push(item);
    return found;
  }
}
