import { MAX_CLAIMS_A_MESSAGE, NAMES } from '@tender/contracts';
import type { PodInfo } from '@tender/placement';
import type { PendingPod } from './pending-pod.js';

/** What a gang's members and size allow, whatever the room. */
export type Standing =
  /** Its size cannot be told. */
  | { readonly kind: 'faulty'; readonly reason: string }
  /** Enough members are bound, so the others are placed one by one. */
  | { readonly kind: 'running'; readonly size: number }
  | { readonly kind: 'incomplete'; readonly size: number; readonly reason: string }
  /** `needed` more must be placed together. */
  | { readonly kind: 'short'; readonly size: number; readonly needed: number };

export interface PodGroups {
  get(key: string): { readonly minMember: number } | undefined;
}

/** The pods of one namespace that name the same gang. */
export class Gang {
  readonly namespace: string;
  readonly name: string;
  readonly pending = new Set<PendingPod>();
  /** Members on a node that are not being deleted. */
  readonly bound = new Map<string, PodInfo>();
  readonly succeeded = new Map<string, PodInfo>();
  /** Rises with every change to the members or the size. */
  revision = 0;
  /** When a member last arrived. */
  grewAt = 0;
  /** Set from its first claims until enough members are bound. */
  start?: { readonly at: number; readonly deadline: number };
  /** After a start that ran out of time, it rests, so that others can have the room. */
  rest?: { readonly until: number; readonly reason: string };
  /** Whether its last try failed for want of room. */
  lacksRoom = false;
  private assessed?: { revision: number; standing: Standing };

  constructor(
    readonly key: string,
    private readonly podGroups: PodGroups,
  ) {
    const slash = key.indexOf('/');
    this.namespace = key.slice(0, slash);
    this.name = key.slice(slash + 1);
  }

  get standing(): Standing {
    if (this.assessed?.revision !== this.revision)
      this.assessed = { revision: this.revision, standing: this.assess() };
    return this.assessed.standing;
  }

  get members(): PodInfo[] {
    return Array.from(this.pending, ({ pod }) => pod);
  }

  /** Creation times are cut to whole seconds, so this is the latest that it can have begun to wait. */
  get waitingSince(): number {
    return this.pending
      .values()
      .reduce((earliest, { turn }) => Math.min(earliest, turn.createdAt + 999), Infinity);
  }

  private assess(): Standing {
    const size = this.readSize();
    if (typeof size === 'string') return { kind: 'faulty', reason: size };
    const needed = size - this.bound.size - this.finished();
    if (needed <= 0) return { kind: 'running', size };
    if (needed <= this.pending.size) return { kind: 'short', size, needed };
    // Without the count so far, which would rewrite every member's condition as each one arrives.
    return {
      kind: 'incomplete',
      size,
      reason: `Gang ${this.name} needs ${size} members, and not all of them exist yet.`,
    };
  }

  /** Members that are done count for the run that they were part of, but not for a later one of the same name. */
  finished(): number {
    const controllers = new Set(
      [...this.members, ...this.bound.values()].map(({ controllerUid }) => controllerUid),
    );
    // Bare pods have nothing that tells one run from the next, but that a member still runs.
    if (this.bound.size === 0) controllers.delete(undefined);
    return [...this.succeeded.values()].filter(({ controllerUid }) => controllers.has(controllerUid)).length;
  }

  /** The size, or what is wrong with it. */
  private readSize(): number | string {
    const { name } = this;
    if (!name)
      return `The pod has the annotation ${NAMES.gangSizeAnnotation}, but no ${NAMES.gangAnnotation}.`;
    const refs = (
      this.pending.size > 0 ? this.members : [...this.bound.values(), ...this.succeeded.values()]
    ).flatMap(({ gang }) => gang ?? []);
    let sizes = [...new Set(refs.flatMap(({ size }) => size?.trim() ?? []))].sort();
    if (sizes.length === 0 && refs.some(({ podGroup }) => podGroup)) {
      const group = this.podGroups.get(this.key);
      if (!group)
        return `Gang ${name} has no size: the PodGroup ${name} (scheduling.x-k8s.io/v1alpha1) does not exist.`;
      sizes = [String(group.minMember)];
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
}
