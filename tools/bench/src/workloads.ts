import type { ContenderName } from './contenders/contender.js';

export interface Resources {
  readonly milliCpu: number;
  readonly memoryMiB: number;
}

/** Pods that a rule ties together: on different hosts, evenly over the zones, or all at once. */
export interface Group {
  readonly rule: 'apart' | 'spread' | 'gang';
  readonly name: string;
  readonly size: number;
}

export interface Shape extends Resources {
  readonly group?: Group;
  /** It has a priority that lets it preempt. */
  readonly urgent?: boolean;
  /** The number of its Queue. */
  readonly queue?: number;
  /** It has a ResourceClaim of its own, for one GPU. */
  readonly claimsGpu?: boolean;
}

export interface Size {
  readonly nodes: number;
  readonly pods: number;
  readonly idlePods: number;
}

/** Multiples of kube-scheduler's figures: the rate at least, and the others at most. */
export interface Targets {
  readonly rate: number;
  readonly memory?: number;
  readonly idleP50?: number;
  readonly p99?: number;
  /** The least share of the ceiling's rate. */
  readonly ceiling?: number;
}

export interface Workload {
  /** For `--workload`. */
  readonly key: string;
  readonly name: string;
  readonly targets?: Targets;
  /** The idle latency is measured afterwards. */
  readonly measuresIdle?: boolean;
  /** Its pods, nodes, ReplicaSets and Services are those of `real-objects.ts`. */
  readonly isReal?: boolean;
  /** The real controllers make its pods on a half-full cluster, while pods end and nodes report. */
  readonly isLive?: boolean;
  readonly contenders: readonly ContenderName[];
  /** The fewest nodes on which this many of its pods surely fit. */
  readonly nodesFor: (pods: number) => number;
  readonly shape: (podIndex: number, pods: number) => Shape;
  /** Keeps a trial short where kube-scheduler would take minutes. */
  readonly maxPods?: number;
  readonly maxNodes?: number;
  /** Older pods, which are not timed: as many as the backlog that fit nowhere, or one that fills each node. */
  readonly ahead?: 'unfit' | 'filling';
  /** There is no backlog: pods are created as others finish, with this many outstanding. */
  readonly outstanding?: number;
  readonly separateProcesses?: boolean;
  /** How many leaves there are. */
  readonly queues?: number;
}

export const SMALL_POD: Resources = { milliCpu: 100, memoryMiB: 500 };
const SMALL_PODS_A_NODE = 40;
export const GPUS_A_NODE = 8;
export const ZONES = 10;
export const REPLICAS = 5;
/** Together they take half of a node's CPU. */
export const RESIDENT: Resources = { milliCpu: 500, memoryMiB: 2000 };
export const RESIDENTS_A_NODE = 4;
export const AHEAD_SHAPES = {
  unfit: { milliCpu: 9000, memoryMiB: 500 },
  filling: { milliCpu: 4000, memoryMiB: 500 },
} satisfies Record<string, Resources>;

const SMALL = {
  contenders: ['tender', 'kube-scheduler'],
  nodesFor: (pods) => Math.ceil(pods / SMALL_PODS_A_NODE),
  shape: () => SMALL_POD,
} satisfies Partial<Workload>;

/** The last group has the pods that are left. */
const inGroups = (rule: Group['rule'], size: number) => (index: number, pods: number) => {
  const number = Math.floor(index / size);
  return {
    ...SMALL_POD,
    group: { rule, name: `group-${number}`, size: Math.min(size, pods - number * size) },
  };
};

export const IDENTICAL_PODS: Workload = {
  ...SMALL,
  key: 'identical',
  name: 'identical pods',
  targets: { rate: 3, idleP50: 1.1, memory: 1.8 },
  measuresIdle: true,
  contenders: ['tender', 'kube-scheduler', 'ceiling'],
};

export const inQueues = (queues: number): Workload => ({
  ...SMALL,
  key: 'queues',
  name: `${queues} queues`,
  queues,
  shape: (index) => ({ ...SMALL_POD, queue: index % queues }),
});

const REAL = {
  isReal: true,
  contenders: ['tender', 'kube-scheduler', 'ceiling'],
  nodesFor: (pods) => Math.ceil(pods / 25),
  // Both moduli are prime, so no two of the first 102,919 sets are alike.
  shape(index) {
    const set = Math.floor(index / REPLICAS);
    return { milliCpu: 50 + ((set * 37) % 101), memoryMiB: 100 + ((set * 613) % 1019) };
  },
} satisfies Partial<Workload>;

export const REAL_PODS: Workload = {
  ...REAL,
  key: 'real',
  name: 'real pods',
  targets: { rate: 6, ceiling: 0.45, memory: 1.5 },
};

export const WORKLOADS: readonly Workload[] = [
  REAL_PODS,
  {
    ...REAL,
    key: 'real-small',
    name: 'real pods, few nodes',
    targets: { rate: 1.7, memory: 2.2 },
    maxNodes: 200,
  },
  {
    ...REAL,
    key: 'live',
    name: 'live cluster',
    isLive: true,
    targets: { rate: 2, p99: 0.5 },
    contenders: ['tender', 'kube-scheduler'],
    nodesFor: (pods) => Math.ceil(pods / 12),
    maxNodes: 2000,
    maxPods: 2000,
  },
  IDENTICAL_PODS,
  {
    ...SMALL,
    key: 'different',
    name: 'different requests',
    targets: { rate: 2 },
    nodesFor: (pods) => Math.ceil(pods / 12),
    // Both moduli are prime, so no two of the first 501,679 pods are alike.
    shape: (index) => ({ milliCpu: 50 + ((index * 37) % 199), memoryMiB: 100 + ((index * 1013) % 2521) }),
  },
  {
    ...SMALL,
    key: 'anti-affinity',
    name: 'host anti-affinity',
    targets: { rate: 7 },
    nodesFor: (pods) => Math.min(pods, 99 + SMALL.nodesFor(pods)),
    shape: inGroups('apart', 100),
    maxPods: 3000,
  },
  {
    ...SMALL,
    key: 'spread',
    name: 'zone spread',
    targets: { rate: 7 },
    nodesFor: (pods) => ZONES * (Math.ceil(SMALL.nodesFor(pods) / ZONES) + 1),
    shape: inGroups('spread', 500),
    maxPods: 3000,
  },
  { ...SMALL, key: 'blocked', name: 'behind pods that cannot fit', targets: { rate: 2 }, ahead: 'unfit' },
  {
    ...SMALL,
    key: 'steady',
    name: 'steady arrivals',
    targets: { rate: 1.25 },
    outstanding: 100,
    maxPods: 3000,
  },
  { ...SMALL, key: 'gangs', name: 'gangs', contenders: ['tender'], shape: inGroups('gang', 50) },
  {
    ...SMALL,
    key: 'preemption',
    name: 'preemption',
    targets: { rate: 3 },
    nodesFor: (pods) => pods,
    shape: () => ({ milliCpu: 3000, memoryMiB: 500, urgent: true }),
    maxPods: 500,
    ahead: 'filling',
  },
  { ...SMALL, key: 'separate', name: 'separate processes', contenders: ['tender'], separateProcesses: true },
  {
    ...SMALL,
    key: 'devices',
    name: 'resource claims',
    targets: { rate: 3 },
    nodesFor: (pods) => Math.ceil(pods / GPUS_A_NODE),
    shape: () => ({ ...SMALL_POD, claimsGpu: true }),
    maxNodes: 500,
    maxPods: 2000,
  },
];

export const hasGpus = ({ shape }: Workload) => shape(0, 1).claimsGpu === true;

/** The size that was asked for, as this workload runs it. */
export function sizeFor(
  { maxNodes = Infinity, maxPods = Infinity, measuresIdle }: Workload,
  { nodes, pods, idlePods }: Size,
): Size {
  return {
    nodes: Math.min(nodes, maxNodes),
    pods: Math.min(pods, maxPods),
    idlePods: measuresIdle ? idlePods : 0,
  };
}
