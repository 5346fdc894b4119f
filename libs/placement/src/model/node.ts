import { NAMES, type Offer } from '@tender/contracts';
import { readResources, type Labels, type Node, type Resources, type Taint } from '@tender/kube-model';
import type { PodInfo } from './pod.js';

/** All that placement reads of a Node. Heartbeats and conditions are not part of it. */
export interface NodeInfo {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  readonly allocatable: Resources;
  /** Sizes in bytes, by every name of each image. */
  readonly images: Readonly<Record<string, number>>;
  /** It stands for a host outside the cluster, where no kubelet would run a pod that is merely bound. */
  readonly lent?: boolean;
  /** A lent host's live offer, or why it has none. */
  readonly offer?: Offer | string;
}

export const liveOfferOf = ({ lent, offer }: NodeInfo) =>
  lent && typeof offer === 'object' ? offer : undefined;

export function readNode({ metadata, spec, status }: Node): NodeInfo {
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    taints: spec?.taints?.map(({ key, value, effect }) => ({ key, value, effect })) ?? [],
    cordoned: spec?.unschedulable ?? false,
    lent:
      metadata.labels?.[NAMES.lent] !== undefined ||
      metadata.annotations?.[NAMES.agentAnnotation] !== undefined,
    allocatable: readResources(status?.allocatable),
    images: Object.fromEntries(
      status?.images?.flatMap(({ names = [], sizeBytes = 0 }) => names.map((name) => [name, sizeBytes])) ??
        [],
    ),
  };
}

/** Stands for a Node that pods name but that does not exist, or not yet. */
export const absentNode = (name: string): NodeInfo => ({
  name,
  labels: {},
  taints: [],
  cordoned: false,
  allocatable: new Map(),
  images: {},
});

/** CPU and memory as floating-point numbers. Scores may round; the fit never does. */
export interface Load {
  readonly cpu: number;
  readonly memory: number;
}

export const loadOf = (resources: Resources): Load => ({
  cpu: Number(resources.get('cpu') ?? 0n),
  memory: Number(resources.get('memory') ?? 0n),
});

/** A node and the pods that hold room on it, bound or claimed. Only the Cluster changes it. */
export class NodeState {
  readonly pods = new Map<string, PodInfo>();
  /** Pending pods for which room is kept here. */
  readonly nominees = new Map<string, PodInfo>();
  /** Allocatable less requests. It is negative on a node that others have overcommitted. */
  readonly free = new Map<string, bigint>();
  podLimit = 0;
  size: Load = { cpu: 0, memory: 0 };
  /** What the pods request. */
  used: Load = { cpu: 0, memory: 0 };
  /** The same, with assumed amounts for containers that request nothing. */
  load: Load = { cpu: 0, memory: 0 };
  private readonly requested = new Map<string, bigint>();
  private readonly assumed = new Map<string, bigint>();

  /** `order` breaks the last tie between equal nodes. */
  constructor(
    public info: NodeInfo,
    readonly order: number,
  ) {
    this.measure();
  }

  describe(info: NodeInfo): void {
    adjust(this.free, this.info.allocatable, -1n);
    this.info = info;
    this.measure();
  }

  add(pod: PodInfo): void {
    this.pods.set(pod.uid, pod);
    this.count(pod, 1n);
  }

  remove(pod: PodInfo): void {
    this.pods.delete(pod.uid);
    this.count(pod, -1n);
  }

  private measure(): void {
    const { allocatable } = this.info;
    adjust(this.free, allocatable, 1n);
    this.podLimit = Number(allocatable.get('pods') ?? 0n);
    this.size = loadOf(allocatable);
  }

  private count({ requirements }: PodInfo, sign: bigint): void {
    adjust(this.free, requirements.requests, -sign);
    adjust(this.assumed, requirements.assumed, sign);
    adjust(this.requested, requirements.requests, sign);
    this.load = loadOf(this.assumed);
    this.used = loadOf(this.requested);
  }
}

function adjust(amounts: Map<string, bigint>, by: Resources, sign: bigint): void {
  for (const [name, amount] of by) {
    const sum = (amounts.get(name) ?? 0n) + sign * amount;
    if (sum === 0n) amounts.delete(name);
    else amounts.set(name, sum);
  }
}
