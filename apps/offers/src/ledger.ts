import { isDeepStrictEqual } from 'node:util';
import { NAMES, queueKeyOf } from '@tender/contracts';
import {
  awaitsScheduler,
  conditionOf,
  hasEnded,
  type Namespace,
  type Node,
  type Pod,
} from '@tender/kube-model';
import {
  Cluster,
  Matcher,
  PodReader,
  readNode,
  Store,
  type NodeInfo,
  type PodInfo,
  type Policy,
} from '@tender/placement';
import { Chooser } from './chooser.js';
import { Claims, type ClaimTimes } from './claims.js';
import { ClosedNamespaces } from './closed-namespaces.js';
import { Evictions } from './evictions.js';
import { Favour } from './favour.js';
import { GangKeeper, type GangTimes } from './gang-keeper.js';
import type { Gang } from './gang.js';
import { Gangs } from './gangs.js';
import { OutsideOffers } from './outside-offers.js';
import type { PendingPod } from './pending-pod.js';
import { WaitingRoom } from './waiting-room.js';
import { Wakes } from './wakes.js';

export interface LedgerOptions extends ClaimTimes, GangTimes {
  readonly schedulerName: string;
  readonly policy: Policy;
  readonly strictBudgets: boolean;
}

/**
 * Who holds which room. A claim ends only when the watch shows its pod changed or gone: no timer and no
 * reply releases room. It has no clock and does no I/O.
 */
export class Ledger {
  readonly cluster = new Cluster((change, node) => {
    this.waiting.note(change, node);
    if (node && change !== 'pod-arrived') this.favour.noteFreed(node);
  });
  readonly nodes = new Store<Node, NodeInfo>({
    read: readNode,
    onChange: (name, info) => this.setNode(name, info),
  });
  readonly offers = new OutsideOffers((name) => {
    const info = this.nodes.get(name);
    if (info?.lent) this.setNode(name, info);
  });
  readonly closed = new ClosedNamespaces((name) => this.reviewNamespace(name));
  readonly namespaces = {
    observe: (namespace: Namespace) => {
      this.cluster.objects.namespaces.observe(namespace);
      this.closed.catalog.observe(namespace);
    },
    forget: (uid: string) => {
      this.cluster.objects.namespaces.forget(uid);
      this.closed.catalog.forget(uid);
    },
  };
  readonly pending = new Map<string, PendingPod>();
  readonly gangs = new Gangs();
  readonly matcher: Matcher;
  readonly claims: Claims;
  readonly evictions: Evictions;
  readonly chooser: Chooser;
  readonly waiting: WaitingRoom;
  readonly wakes: Wakes;
  readonly keeper: GangKeeper;
  readonly favour: Favour;
  private readonly reader = new PodReader();

  constructor(private readonly options: LedgerOptions) {
    this.matcher = new Matcher(this.cluster, options.policy);
    this.claims = new Claims(this.cluster, options);
    this.evictions = new Evictions(this.cluster, options.strictBudgets);
    this.chooser = new Chooser(this.matcher, this.gangs, this.evictions, this.closed);
    this.waiting = new WaitingRoom(this.matcher, this.chooser);
    this.wakes = new Wakes(this.waiting, this.gangs);
    const wake = (gang: Gang) => this.wakes.gang(gang);
    this.keeper = new GangKeeper(this.cluster, this.gangs, this.claims, options, wake);
    this.favour = new Favour(this.matcher, this.chooser.gangPlacer, this.gangs, options.gangWait, wake);
  }

  observePod(object: Pod, now: number): void {
    const { uid, resourceVersion } = object.metadata;
    const { nodeName } = object.spec;
    if (awaitsScheduler(object, this.options.schedulerName)) {
      if (this.pending.get(uid)?.pod.version !== resourceVersion) this.observePending(object, now);
    } else if (nodeName && !hasEnded(object)) {
      const pod = this.read(object);
      // The claim ends and the pod is counted in one step, so its room is never seen as free.
      this.cluster.place(pod, nodeName);
      this.dropPending(uid, true, now);
      if (pod.terminating) this.gangs.remove(uid);
      else this.gangs.set(pod, { bound: pod }, now);
    } else {
      this.releaseRoom(uid, now);
      const pod = object.status?.phase === 'Succeeded' ? this.reader.read(object) : undefined;
      if (pod) this.gangs.set(pod, { succeeded: pod }, now);
      else this.gangs.remove(uid);
    }
  }

  forgetPod(uid: string, now: number): void {
    this.releaseRoom(uid, now);
    this.gangs.remove(uid);
  }

  /** Lets time pass. Call it several times a second. */
  tick(now: number): void {
    for (const node of this.evictions.expire(now)) {
      for (const uid of node.nominees.keys()) this.wakes.askAgain(uid);
      // The budget that was charged with the eviction allows one more.
      this.waiting.note('budget', undefined);
    }
    this.offers.tick(now);
    this.keeper.tick(now);
    this.favour.tick(now);
  }

  knows(uid: string): boolean {
    return this.pending.has(uid) || this.cluster.placementOf(uid) !== undefined;
  }

  private read(object: Pod): PodInfo {
    const { uid } = object.metadata;
    return this.reader.read(object, (this.pending.get(uid) ?? this.cluster.placementOf(uid))?.pod);
  }

  private setNode(name: string, info: NodeInfo | undefined): void {
    if (info) return this.cluster.setNode({ ...info, offer: this.offers.of(name) });
    // The API server would bind a pod to a node that does not exist.
    for (const pending of this.claims.open)
      if (pending.claim?.node === name) this.claims.lapse(pending, `The pod's node ${name} was deleted.`);
    for (const uid of this.cluster.nodes.get(name)?.nominees.keys() ?? []) this.wakes.askAgain(uid);
    this.cluster.removeNode(name);
  }

  /** Takes back all that is set aside for the pods of a namespace that has closed. Claims end by their fences. */
  private reviewNamespace(name: string): void {
    for (const pending of this.pending.values()) {
      const { uid, namespace } = pending.pod;
      if (namespace !== name) continue;
      if (!pending.claim) this.wakes.askAgain(uid);
      const reason = this.closed.reasonFor(pending.pod);
      if (!reason) continue;
      this.claims.lapse(pending, reason);
      this.cluster.unnominate(uid);
      const gang = this.gangs.of(uid);
      if (gang) Object.assign(gang, { start: undefined, lacksRoom: false });
    }
  }

  private observePending(object: Pod, now: number): void {
    const pod = this.read(object);
    const known = this.pending.get(pod.uid);
    const pending: PendingPod = known ?? { pod, turn: queueKeyOf(object) };
    const before = pending.pod;
    const fence = conditionOf(object, NAMES.fenceCondition)?.message;
    const fenced = fence !== pending.fence;
    pending.pod = pod;
    pending.fence = fence;
    this.pending.set(pod.uid, pending);
    this.gangs.set(pod, { pending }, now);
    // The status is how a nomination outlives the ledger that made it.
    const nominated = known
      ? this.cluster.nominationOf(pod.uid)?.node.info.name
      : object.status?.nominatedNodeName;
    if (nominated && !this.closed.reasonFor(pod)) this.cluster.nominate(pod, nominated);
    if (pending.claim) {
      this.claims.end(pending, false, now);
      if (fenced) pending.reason = conditionOf(object, 'PodScheduled')?.message;
      // A preemptor keeps its room over an innocent write, but not if it could not be bound there.
      if (fenced && !this.chooser.gangHolding(pending)) this.cluster.unnominate(pod.uid);
      this.wakes.voided(pod.uid);
    } else if (this.waiting.has(pending) && !asksAlike(before, pod)) {
      // The queue may have asked about this edit before we saw it.
      this.waiting.remove(pending);
      this.wakes.askAgain(pod.uid);
    }
  }

  private releaseRoom(uid: string, now: number): void {
    this.dropPending(uid, false, now);
    this.cluster.unplace(uid);
    this.evictions.forget(uid);
  }

  private dropPending(uid: string, bound: boolean, now: number): void {
    const pending = this.pending.get(uid);
    if (!pending) return;
    this.pending.delete(uid);
    this.waiting.remove(pending);
    this.claims.end(pending, bound, now);
    this.cluster.unnominate(uid);
  }
}

const asksAlike = (a: PodInfo, b: PodInfo) =>
  a.requirements === b.requirements && isDeepStrictEqual([a.labels, a.gang], [b.labels, b.gang]);
