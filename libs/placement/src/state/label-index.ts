import type { Selector } from '@tender/kube-model';

/** Every pod of interest bears one of the `marks`, so no other need be looked at. A mark is a label or a term's key. */
export interface Clue {
  readonly marks: readonly string[];
  /** Set if the marks are labels. */
  readonly labelKey?: string;
}

export const labelMark = (key: string, value: string | undefined) => `${key}=${value}`;

/** Nothing if the selector names no value. The last requirement is taken, since `matchLabelKeys` add the narrowest. */
export function clueTo(selector: Selector | undefined): Clue | undefined {
  if (!selector) return { marks: [] };
  const named = selector.findLast(({ operator }) => operator === 'In');
  return (
    named && {
      labelKey: named.key,
      marks: Array.from(new Set(named.values), (value) => labelMark(named.key, value)),
    }
  );
}

/** Things that concern certain pods, to be found by a pod's marks. */
export class ByMark<T> {
  private readonly marked = new Map<string, Set<T>>();
  private readonly unmarked = new Set<T>();

  add(item: T, clue: Clue | undefined): void {
    if (!clue) this.unmarked.add(item);
    for (const mark of clue?.marks ?? [])
      this.marked.set(mark, (this.marked.get(mark) ?? new Set<T>()).add(item));
  }

  delete(item: T, clue: Clue | undefined): void {
    this.unmarked.delete(item);
    for (const mark of clue?.marks ?? []) {
      const items = this.marked.get(mark);
      if (items?.delete(item) && items.size === 0) this.marked.delete(mark);
    }
  }

  /** All that may concern a pod with these marks. */
  find(marks: readonly string[]): T[] {
    const found = [...this.unmarked];
    for (const mark of marks) for (const item of this.marked.get(mark) ?? []) found.push(item);
    return found;
  }
}
