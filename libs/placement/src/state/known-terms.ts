import type { Labels } from '@tender/kube-model';
import type { PodTerm } from '../model/pod-terms.js';
import { LabelIndex, hintFor, labelTag } from './label-index.js';

/** Terms that nobody has are kept for a while, so that a pod that comes and goes does not outdate all prepared filters. */
const MAX_UNUSED = 64;

interface Entry {
  readonly term: PodTerm;
  readonly order: number;
  pods: number;
}

/** The distinct affinity terms of the pods that hold room or are nominated. */
export class KnownTerms {
  private readonly entries = new Map<string, Entry>();
  private readonly index = new LabelIndex<Entry>();
  private readonly unused = new Set<Entry>();
  private termsSeen = 0;

  constructor(private readonly onNew: (term: PodTerm) => void) {}

  all(): PodTerm[] {
    return Array.from(this.entries.values(), ({ term }) => term);
  }

  /** Those that could select these labels and that `accepts` accepts, oldest first. */
  maySelect(labels: Labels, accepts: (term: PodTerm) => boolean): PodTerm[] {
    if (this.entries.size === 0) return [];
    return this.index
      .find(Object.entries(labels).map(([key, value]) => labelTag(key, value)))
      .filter(({ term }) => accepts(term))
      .sort((a, b) => a.order - b.order)
      .map(({ term }) => term);
  }

  hold(terms: readonly PodTerm[]): void {
    for (const term of terms) {
      const known = this.entries.get(term.key);
      if (known) {
        this.unused.delete(known);
        known.pods++;
        continue;
      }
      const entry = { term, order: this.termsSeen++, pods: 1 };
      this.entries.set(term.key, entry);
      this.index.add(entry, hintFor(term.selector));
      this.onNew(term);
    }
  }

  release(terms: readonly PodTerm[]): void {
    for (const { key } of terms) {
      const entry = this.entries.get(key);
      if (entry && --entry.pods === 0) this.unused.add(entry);
    }
    for (const entry of this.unused) {
      if (this.unused.size <= MAX_UNUSED) break;
      this.unused.delete(entry);
      this.entries.delete(entry.term.key);
      this.index.delete(entry, hintFor(entry.term.selector));
    }
  }
}
