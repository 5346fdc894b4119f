import { isDeepStrictEqual } from 'node:util';
import { Journal } from './journal.js';
import { absentNode, NodeState, type NodeInfo } from './node.js';
import type { PodInfo } from './pod.js';
import type { Change } from './rule.js';

export interface Placed {
  readonly pod: PodInfo;
  readonly node: NodeState;
}

/** The nodes, and the pods that hold room on them. */
export class Cluster {
  readonly nodes = new Map<string, NodeState>();
  /** Every node whose pods changed, so that a cache can catch up on those alone. */
  readonly touched = new Journal<NodeState>();
  /** Rises when anything else changes that a rule or score has read. Caches then start afresh. */
  generation = 0;
  /** Placed pods with required anti-affinity. */
  readonly repellers = new Map<string, PodInfo>();
  private readonly absent = new Map<string, NodeState>();
  private readonly placed = new Map<string, Placed>();
  private nodesSeen = 0;

  constructor(private readonly onChange: (change: Change, node?: NodeState) => void = () => undefined) {}

  setNode(info: NodeInfo): void {
    const node = this.nodeNamed(info.name);
    if (this.nodes.has(info.name) && isDeepStrictEqual(node.info, info)) return;
    this.absent.delete(info.name);
    this.nodes.set(info.name, node);
    this.describe(node, info);
  }

  /** Its pods go on counting, in case a Node of that name returns. */
  removeNode(name: string): void {
    const node = this.nodes.get(name);
    if (!node) return;
    this.nodes.delete(name);
    if (node.pods.size > 0) this.absent.set(name, node);
    this.describe(node, absentNode(name));
  }

  placementOf(uid: string): Placed | undefined {
    return this.placed.get(uid);
  }

  /** Counts the pod on this node, in place of any earlier record of it. */
  place(pod: PodInfo, nodeName: string): void {
    const before = this.placed.get(pod.uid);
    if (before?.node.info.name === nodeName && countsAlike(before.pod, pod)) {
      before.node.pods.set(pod.uid, pod);
      this.placed.set(pod.uid, { pod, node: before.node });
      return;
    }
    this.unplace(pod.uid);
    const node = this.nodeNamed(nodeName);
    this.placed.set(pod.uid, { pod, node });
    node.add(pod);
    if (pod.demand.repels.length > 0) {
      this.repellers.set(pod.uid, pod);
      this.generation++;
    }
    this.touched.add(node);
    this.onChange('pod-arrived', node);
  }

  unplace(uid: string): void {
    const placed = this.placed.get(uid);
    if (!placed) return;
    const { pod, node } = placed;
    this.placed.delete(uid);
    node.remove(pod);
    if (this.repellers.delete(uid)) this.generation++;
    if (node.pods.size === 0) this.absent.delete(node.info.name);
    this.touched.add(node);
    this.onChange('pod-left', node);
  }

  private describe(node: NodeState, info: NodeInfo): void {
    node.describe(info);
    this.generation++;
    this.onChange('node', node);
  }

  private nodeNamed(name: string): NodeState {
    let node = this.nodes.get(name) ?? this.absent.get(name);
    if (!node) this.absent.set(name, (node = new NodeState(absentNode(name), this.nodesSeen++)));
    return node;
  }
}

function countsAlike(a: PodInfo, b: PodInfo): boolean {
  return a.demand === b.demand && a.terminating === b.terminating && isDeepStrictEqual(a.labels, b.labels);
}
