import type { PodInfo } from '@tender/placement';
import { LONG_AGO, type Instant } from '@tender/time';
import type { PendingPod } from '../ledger/pending-pod.js';
import { idle, transition, type GangEvent, type GangState } from './gang-state.js';
import { countQuorum, type Members } from './quorum.js';

export type Membership =
  { readonly pending: PendingPod } | { readonly bound: PodInfo } | { readonly succeeded: PodInfo };

/** The pods of one namespace that name the same gang. */
export class Gang {
  readonly kind = 'gang';
  readonly namespace: string;
  readonly name: string;
  readonly pending = new Map<string, PendingPod>();
  /** Members on a node that are not being deleted. */
  readonly bound = new Map<string, PodInfo>();
  readonly succeeded = new Map<string, PodInfo>();
  /** Rises with every change to the members or the size. */
  revision = 0;
  /** When a member last arrived. */
  grewAt = LONG_AGO;
  private counted = -1;
  private current = idle({ kind: 'running', size: 0 });

  constructor(
    readonly key: string,
    private readonly minMember: () => number | undefined,
  ) {
    const slash = key.indexOf('/');
    this.namespace = key.slice(0, slash);
    this.name = key.slice(slash + 1);
  }

  /** The members are counted on demand, since many may change between two looks. */
  get state(): GangState {
    if (this.counted !== this.revision) {
      this.counted = this.revision;
      const quorum = countQuorum(this.name, this.members, this.minMember());
      this.current = transition(this.current, { kind: 'counted', quorum, pending: this.pending.size });
    }
    return this.current;
  }

  get pendingPods(): PodInfo[] {
    return Array.from(this.pending.values(), ({ pod }) => pod);
  }

  get members(): Members {
    return {
      pending: this.pendingPods,
      bound: [...this.bound.values()],
      succeeded: [...this.succeeded.values()],
    };
  }

  get isEmpty(): boolean {
    return this.pending.size + this.bound.size + this.succeeded.size === 0;
  }

  handle(event: GangEvent): GangState {
    return (this.current = transition(this.state, event));
  }

  add(uid: string, membership: Membership, arrivedAt?: Instant): void {
    this.remove(uid);
    if ('pending' in membership) this.pending.set(uid, membership.pending);
    else if ('bound' in membership) this.bound.set(uid, membership.bound);
    else this.succeeded.set(uid, membership.succeeded);
    this.grewAt = arrivedAt ?? this.grewAt;
  }

  remove(uid: string): void {
    for (const members of [this.pending, this.bound, this.succeeded]) members.delete(uid);
    this.outdate();
  }

  outdate(): void {
    this.revision++;
  }
}
