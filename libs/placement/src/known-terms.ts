import type { PodTerm } from './pod-terms.js';

/** Terms that nobody has are kept for a while, so that a pod that comes and goes does not outdate every plan. */
const MAX_UNUSED = 64;

/** The distinct affinity terms of the pods that hold room or are nominated. */
export class KnownTerms {
  private readonly entries = new Map<string, { term: PodTerm; pods: number }>();
  private readonly unused = new Set<string>();

  constructor(private readonly onNew: (term: PodTerm) => void) {}

  all(): PodTerm[] {
    return Array.from(this.entries.values(), ({ term }) => term);
  }

  hold(terms: readonly PodTerm[]): void {
    for (const term of terms) {
      const entry = this.entries.get(term.key);
      this.unused.delete(term.key);
      this.entries.set(term.key, { term, pods: (entry?.pods ?? 0) + 1 });
      if (!entry) this.onNew(term);
    }
  }

  release(terms: readonly PodTerm[]): void {
    for (const { key } of terms) {
      const entry = this.entries.get(key);
      if (entry && --entry.pods === 0) this.unused.add(key);
    }
    for (const key of this.unused) {
      if (this.unused.size <= MAX_UNUSED) break;
      this.unused.delete(key);
      this.entries.delete(key);
    }
  }
}
