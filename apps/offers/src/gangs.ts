import type { PodGroup } from '@tender/kube-model';
import { Store, type PodInfo } from '@tender/placement';
import { Gang } from './gang.js';
import type { PendingPod } from './pending-pod.js';

export type Membership =
  { readonly pending: PendingPod } | { readonly bound: PodInfo } | { readonly succeeded: PodInfo };

/** Which pod is in which gang. */
export class Gangs {
  readonly all = new Map<string, Gang>();
  /** Gangs whose members or size changed. The reader empties it. */
  readonly changed = new Set<Gang>();
  /** The one gang for which room is kept as it frees. Two could each keep what the other needs. */
  favoured?: Gang;
  readonly podGroups = new Store({
    read: ({ spec }: PodGroup) => ({ minMember: spec?.minMember ?? 1 }),
    onChange: (key) => this.touch(this.all.get(key)),
  });
  private readonly members = new Map<string, { gang: Gang; membership: Membership; signature: string }>();

  of(uid: string): Gang | undefined {
    return this.members.get(uid)?.gang;
  }

  /** How many pods the loss of this one stops. */
  readonly weightOf = ({ uid }: PodInfo): number => {
    const gang = this.of(uid);
    return Math.max((gang?.bound.size ?? 0) + (gang?.start ? gang.pending.size : 0), 1);
  };

  set(pod: PodInfo, membership: Membership, now: number): void {
    if (!pod.gang) return this.remove(pod.uid);
    const { key } = pod.gang;
    // Most new versions of a member are status writes, which change nothing here.
    const signature = JSON.stringify([Object.keys(membership), pod.gang, pod.requirements.id, pod.labels]);
    const known = this.members.get(pod.uid);
    if (known?.signature === signature) return;
    const gang = this.all.get(key) ?? new Gang(key, this.podGroups);
    this.remove(pod.uid);
    this.all.set(key, gang);
    this.members.set(pod.uid, { gang, membership, signature });
    if ('pending' in membership) gang.pending.add(membership.pending);
    else ('bound' in membership ? gang.bound : gang.succeeded).set(pod.uid, pod);
    if (known?.gang !== gang) gang.grewAt = now;
    this.touch(gang);
  }

  remove(uid: string): void {
    const known = this.members.get(uid);
    if (!known) return;
    const { gang, membership } = known;
    this.members.delete(uid);
    if ('pending' in membership) gang.pending.delete(membership.pending);
    gang.bound.delete(uid);
    gang.succeeded.delete(uid);
    if (gang.pending.size + gang.bound.size + gang.succeeded.size === 0) this.all.delete(gang.key);
    this.touch(gang);
  }

  private touch(gang: Gang | undefined): void {
    if (!gang) return;
    gang.revision++;
    this.changed.add(gang);
  }
}
