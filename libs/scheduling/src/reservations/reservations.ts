import type { Cluster, Placed, PodInfo } from '@tender/placement';
import type { PendingPod } from '../ledger/pending-pod.js';
import { podsOf, type Unit } from '../order/unit.js';

/** Room that is kept for a unit, from pods of equal or lower priority. Its nodes are the pods' nominations. */
export interface Reservation {
  readonly owner: Unit;
  /** Its victims are leaving; its members are being claimed and bound; or it has waited too long. */
  readonly purpose: 'preemption' | 'gang-start' | 'starvation';
}

/** The one owner of the cluster's nominations. */
export class Reservations {
  private readonly byUid = new Map<string, Reservation>();

  constructor(private readonly cluster: Cluster) {}

  get uids(): Iterable<string> {
    return this.byUid.keys();
  }

  /** Replaces whatever was reserved for the owner. */
  reserve(reservation: Reservation, placements: readonly Placed[]): void {
    const reserved = new Set(placements.map(({ pod }) => pod.uid));
    for (const { uid } of podsOf(reservation.owner)) if (!reserved.has(uid)) this.drop(uid);
    for (const { pod, node } of placements) this.set(reservation, pod, node.info.name);
  }

  /** From the pod's `nominatedNodeName`. */
  restore(pending: PendingPod, nodeName: string): void {
    this.set({ owner: pending, purpose: 'preemption' }, pending.pod, nodeName);
  }

  /** Follows an edit of the pod, or moves its room to another node. */
  refresh(pod: PodInfo, node = this.cluster.nominationOf(pod.uid)?.node): void {
    if (node && this.byUid.has(pod.uid)) this.cluster.nominate(pod, node.info.name);
  }

  /** With a purpose, only if that is what the room is reserved for. */
  release(owner: Unit, purpose?: Reservation['purpose']): void {
    for (const { uid } of podsOf(owner))
      if (!purpose || this.byUid.get(uid)?.purpose === purpose) this.drop(uid);
  }

  drop(uid: string): void {
    if (this.byUid.delete(uid)) this.cluster.unnominate(uid);
  }

  private set(reservation: Reservation, pod: PodInfo, nodeName: string): void {
    this.byUid.set(pod.uid, reservation);
    this.cluster.nominate(pod, nodeName);
  }
}
