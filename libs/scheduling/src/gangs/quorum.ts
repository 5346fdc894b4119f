import { MAX_CLAIMS_A_MESSAGE, NAMES } from '@tender/contracts';
import type { PodInfo } from '@tender/placement';

export type Quorum =
  /** Its size cannot be told. */
  | { readonly kind: 'invalid'; readonly reason: string }
  | { readonly kind: 'incomplete'; readonly size: number; readonly reason: string }
  /** `needed` more must be placed together. */
  | { readonly kind: 'ready'; readonly size: number; readonly needed: number }
  /** Enough members are bound, so the others are placed one by one. */
  | { readonly kind: 'running'; readonly size: number };

export interface Members {
  readonly pending: readonly PodInfo[];
  readonly bound: readonly PodInfo[];
  readonly succeeded: readonly PodInfo[];
}

/** `minMember` is that of the PodGroup with the gang's name, if there is one. */
export function countQuorum(name: string, members: Members, minMember: number | undefined): Quorum {
  const size = readSize(name, members, minMember);
  if (typeof size === 'string') return { kind: 'invalid', reason: size };
  const needed = size - members.bound.length - countFinished(members);
  if (needed <= 0) return { kind: 'running', size };
  if (needed <= members.pending.length) return { kind: 'ready', size, needed };
  // Without the count so far, which would rewrite every member's condition as each one arrives.
  return {
    kind: 'incomplete',
    size,
    reason: `Gang ${name} needs ${size} members, and not all of them exist yet.`,
  };
}

/** Members that are done count for the run that they were part of, but not for a later one of the same name. */
export function countFinished({ pending, bound, succeeded }: Members): number {
  if (succeeded.length === 0) return 0;
  const controllers = new Set([...pending, ...bound].map(({ controllerUid }) => controllerUid));
  // Bare pods have nothing that tells one run from the next, but that a member still runs.
  if (bound.length === 0) controllers.delete(undefined);
  return succeeded.filter(({ controllerUid }) => controllers.has(controllerUid)).length;
}

/** The size, or what is wrong with it. */
function readSize(name: string, { pending, bound, succeeded }: Members, minMember?: number): number | string {
  if (!name) return `The pod has the annotation ${NAMES.gangSizeAnnotation}, but no ${NAMES.gangAnnotation}.`;
  const pods = pending.length > 0 ? pending : [...bound, ...succeeded];
  const written = new Set(pods.map(({ gang }) => gang?.size?.trim()));
  let sizes = [...written].filter((size) => size !== undefined).sort();
  if (sizes.length === 0 && pods.some(({ gang }) => gang?.podGroup)) {
    if (minMember === undefined)
      return `Gang ${name} has no size: the PodGroup ${name} (scheduling.x-k8s.io/v1alpha1) does not exist.`;
    sizes = [String(minMember)];
  }
  const bad = sizes.find(
    (size) => !/^\d+$/.test(size) || Number(size) < 1 || Number(size) > MAX_CLAIMS_A_MESSAGE,
  );
  if (bad !== undefined)
    return `Gang ${name} has the size ${JSON.stringify(bad)}, which must be a whole number from 1 to ${MAX_CLAIMS_A_MESSAGE}.`;
  if (sizes.length > 1)
    return `The members of gang ${name} disagree about its size: ${sizes.slice(0, 2).join(' and ')}.`;
  return sizes.length > 0
    ? Number(sizes[0])
    : `Gang ${name} has no size: set the annotation ${NAMES.gangSizeAnnotation}.`;
}
