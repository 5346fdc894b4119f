import {
  awaitsScheduler,
  hasEnded,
  MAX_REASON_LENGTH,
  turnOf,
  type Node,
  type Pod,
  type PodRef,
  type Verdict,
  type Wake,
} from '@tender/contracts';
import { Cluster, Matcher, PodReader, readNode, type Policy } from '@tender/placement';
import { ClaimWindow } from './claim-window.js';
import type { PendingPod } from './pending-pod.js';
import { WaitingRoom } from './waiting-room.js';

export interface LedgerOptions {
  readonly schedulerName: string;
  readonly policy: Policy;
  readonly claimTimeoutMs: number;
}

/** A verdict, and what is new about it. */
export interface Decision {
  readonly verdict: Verdict;
  /** A claim that was made just now, and must be appended to the stream. */
  readonly claim?: { readonly pod: PodRef; readonly node: string };
  /** The pod waits, and not for the reason that it was given before. */
  readonly newReason?: boolean;
}

const FENCE_RETRY_MS = 5000;

/**
 * Who holds which room. A claim ends only when the watch shows its pod changed or gone: no timer and no
 * reply releases room. It has no clock and does no I/O.
 */
export class Ledger {
  readonly cluster = new Cluster((change, node) => this.waiting.note(change, node));
  readonly window = new ClaimWindow();
  readonly waiting: WaitingRoom;
  private readonly matcher: Matcher;
  private readonly reader = new PodReader();
  private readonly pending = new Map<string, PendingPod>();
  private readonly claimed = new Set<PendingPod>();
  private readonly nodeNames = new Map<string, string>();
  private readonly nodeUids = new Map<string, string>();
  private readonly toWake: Record<Wake['cause'], string[]> = { 'could-fit': [], voided: [] };

  constructor(private readonly options: LedgerOptions) {
    this.matcher = new Matcher(this.cluster, options.policy);
    this.waiting = new WaitingRoom(this.cluster, this.matcher);
  }

  get openClaims(): number {
    return this.claimed.size;
  }

  observeNode(node: Node): void {
    this.nodeNames.set(node.metadata.uid, node.metadata.name);
    this.nodeUids.set(node.metadata.name, node.metadata.uid);
    this.cluster.setNode(readNode(node));
  }

  forgetNode(uid: string): void {
    const name = this.nodeNames.get(uid);
    this.nodeNames.delete(uid);
    // A relist shows a namesake before it finds the old Node missing.
    if (name === undefined || this.nodeUids.get(name) !== uid) return;
    this.nodeUids.delete(name);
    this.cluster.removeNode(name);
  }

  observePod(object: Pod, now: number): void {
    const { uid, resourceVersion } = object.metadata;
    const { nodeName } = object.spec;
    if (awaitsScheduler(object, this.options.schedulerName)) {
      if (this.pending.get(uid)?.pod.version !== resourceVersion) this.observePending(object, now);
    } else if (nodeName && !hasEnded(object)) {
      // The claim ends and the pod is counted in one step, so its room is never seen as free.
      this.cluster.place(this.reader.read(object), nodeName);
      this.dropPending(uid, true, now);
    } else {
      this.forgetPod(uid, now);
    }
  }

  forgetPod(uid: string, now: number): void {
    this.dropPending(uid, false, now);
    this.cluster.unplace(uid);
  }

  knows(uid: string): boolean {
    return this.pending.has(uid) || this.cluster.placementOf(uid) !== undefined;
  }

  /** Decides on one pod, which sees every claim made before it. */
  match(uid: string, now: number): Decision {
    const pending = this.pending.get(uid);
    if (!pending) return { verdict: { kind: 'unknown' } };
    if (pending.claim) return { verdict: { kind: 'claimed' } };
    if (this.window.room(now) <= 0) return { verdict: { kind: 'deferred' } };
    const node = this.matcher.choose(pending.pod);
    return node
      ? this.claim(pending, node.info.name, now)
      : this.wait(pending, this.matcher.summarize(pending.pod));
  }

  /** What the queue must be told since the last call. A review finds the pods that changes have helped. */
  takeWakes({ review }: { review: boolean }): Wake[] {
    const helped = review && this.waiting.needsReview ? this.waiting.review() : [];
    const wakes: Wake[] = [
      { cause: 'voided', uids: this.toWake.voided.splice(0) },
      { cause: 'could-fit', uids: [...this.toWake['could-fit'].splice(0), ...helped] },
    ];
    return wakes.filter(({ uids }) => uids.length > 0);
  }

  /** Claims to fence. They stay debited, and are named again if the fence does not end them. */
  takeStuckClaims(max: number, now: number): { pod: PodRef; reason: string }[] {
    const stuck = [];
    for (const { pod, claim } of this.claimed) {
      if (stuck.length >= max) break;
      if (!claim || claim.deadline > now) continue;
      claim.deadline = now + FENCE_RETRY_MS;
      stuck.push({ pod, reason: `The pod has room on ${claim.node}, but no binder bound it in time.` });
    }
    return stuck;
  }

  private observePending(object: Pod, now: number): void {
    const pod = this.reader.read(object);
    const pending = this.pending.get(pod.uid);
    if (!pending) {
      this.pending.set(pod.uid, { pod, turn: turnOf(object) });
      return;
    }
    const before = pending.pod;
    pending.pod = pod;
    if (pending.claim) {
      this.endClaim(pending, false, now);
      this.cluster.unplace(pod.uid);
      this.toWake.voided.push(pod.uid);
    } else if (this.waiting.has(pending) && this.matcher.classOf(before) !== this.matcher.classOf(pod)) {
      // The queue may have asked about this edit before we saw it.
      this.waiting.remove(pending);
      this.toWake['could-fit'].push(pod.uid);
    }
  }

  private claim(pending: PendingPod, node: string, now: number): Decision {
    const { uid, namespace, name, version } = pending.pod;
    this.waiting.remove(pending);
    this.cluster.place(pending.pod, node);
    pending.claim = { node, deadline: now + this.options.claimTimeoutMs };
    pending.reason = undefined;
    this.claimed.add(pending);
    this.window.opened(uid, now);
    return { verdict: { kind: 'claimed' }, claim: { pod: { uid, namespace, name, version }, node } };
  }

  private wait(pending: PendingPod, reason: string): Decision {
    const newReason = pending.reason !== reason;
    pending.reason = reason;
    this.waiting.add(pending);
    return { verdict: { kind: 'waits', message: reason.slice(0, MAX_REASON_LENGTH) }, newReason };
  }

  private dropPending(uid: string, bound: boolean, now: number): void {
    const pending = this.pending.get(uid);
    if (!pending) return;
    this.pending.delete(uid);
    this.waiting.remove(pending);
    if (pending.claim) this.endClaim(pending, bound, now);
  }

  private endClaim(pending: PendingPod, bound: boolean, now: number): void {
    pending.claim = undefined;
    this.claimed.delete(pending);
    this.window.closed(pending.pod.uid, bound, now);
  }
}
