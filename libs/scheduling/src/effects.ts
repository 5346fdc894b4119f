import type { Claim, Eviction, PodRef, Verdict } from '@tender/contracts';
import type { Instant } from '@tender/time';

/** What the scheduler has decided, for its shell to carry out. */
export type Effect =
  /** Claims for the binders. Those of a gang must travel together. */
  | { readonly kind: 'bind'; readonly claims: readonly Claim[]; readonly gang?: string }
  | { readonly kind: 'evict'; readonly evictions: readonly Eviction[] }
  /** A write to the pod that ends its claim. */
  | { readonly kind: 'fence'; readonly pod: PodRef; readonly reason: string }
  | { readonly kind: 'verdict'; readonly uid: string; readonly verdict: Verdict }
  /** A pod got a claim on `node`, or a new `reason` to wait. It is for the pod's trace. */
  | {
      readonly kind: 'match';
      readonly uid: string;
      readonly trace: string | undefined;
      readonly startedAt: Instant;
      readonly node?: string;
      readonly reason?: string;
    }
  | { readonly kind: 'error'; readonly uid: string | undefined; readonly error: unknown };

export type Emit = (effect: Effect) => void;
