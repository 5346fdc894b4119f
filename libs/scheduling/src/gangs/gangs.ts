import type { PodGroup } from '@tender/kube-model';
import { Store, type PodInfo } from '@tender/placement';
import type { Instant } from '@tender/time';
import type { PendingPod } from '../ledger/pending-pod.js';
import type { Unit } from '../order/unit.js';
import { Gang, type Membership } from './gang.js';

/** Which pod is in which gang. */
export class Gangs {
  readonly all = new Map<string, Gang>();
  readonly podGroups: Store<PodGroup, number> = new Store({
    read: ({ spec }: PodGroup) => spec?.minMember ?? 1,
    onChange: (key) => {
      const gang = this.all.get(key);
      gang?.outdate();
      if (gang) this.changed.add(gang);
    },
  });
  private readonly changed = new Set<Gang>();
  private readonly members = new Map<string, { gang: Gang; signature: string }>();

  of(uid: string): Gang | undefined {
    return this.members.get(uid)?.gang;
  }

  /** What the pod is placed as: with its gang, unless that runs already. */
  unitOf(pending: PendingPod): Unit {
    const gang = this.of(pending.uid);
    return gang && gang.state.kind !== 'running' ? gang : pending;
  }

  /** How many pods the loss of this one stops. */
  readonly weightOf = ({ uid }: PodInfo): number => {
    const gang = this.of(uid);
    return Math.max((gang?.bound.size ?? 0) + (gang?.state.kind === 'starting' ? gang.pending.size : 0), 1);
  };

  /** The gangs whose members or size have changed since the last call. */
  takeChanged(): Gang[] {
    const changed = [...this.changed];
    this.changed.clear();
    return changed;
  }

  set(pod: PodInfo, membership: Membership, now: Instant): void {
    if (!pod.gang) return this.remove(pod.uid);
    const { key } = pod.gang;
    // Most new versions of a member are status writes, which change nothing here.
    const signature = JSON.stringify([Object.keys(membership), pod.gang, pod.requirements.id, pod.labels]);
    const known = this.members.get(pod.uid);
    if (known?.signature === signature) return;
    const gang = this.all.get(key) ?? new Gang(key, () => this.podGroups.get(key));
    const isNew = known?.gang !== gang;
    if (isNew) this.remove(pod.uid);
    this.all.set(key, gang);
    this.members.set(pod.uid, { gang, signature });
    gang.add(pod.uid, membership, isNew ? now : undefined);
    this.changed.add(gang);
  }

  remove(uid: string): void {
    const gang = this.of(uid);
    if (!gang) return;
    this.members.delete(uid);
    gang.remove(uid);
    if (gang.isEmpty) this.all.delete(gang.key);
    this.changed.add(gang);
  }
}
