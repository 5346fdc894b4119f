import type { V1Node, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { NAMES } from '@tender/contracts';
import { COMMON_SETTINGS } from '@tender/service';
import { AHEAD_SHAPES, ZONES, type Group, type Resources, type Shape } from './workloads.js';

export const PODS_PATH = '/api/v1/namespaces/default/pods';
export const NODES_PATH = '/api/v1/nodes';
export const EVENTS_PATH = '/api/v1/namespaces/default/events';

export const NODE_CAPACITY = { milliCpu: 4000, memoryMiB: 32 * 1024, pods: 110 };
/** Every contender answers to this name, so that all can start from the same pods. */
export const SCHEDULER_NAME = COMMON_SETTINGS.schedulerName.default;
export const URGENT_CLASS = { metadata: { name: 'urgent' }, value: 1000 };
export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';
const LEAVES_A_PARENT = 20;

export const podName = (index: number) => `pod-${index}`;
/** A controller's pod has that of its set's first. */
export const podIndex = (name: string) => parseInt(name.slice('pod-'.length), 10);
export const isTimed = (name: string) => name.startsWith('pod-');
export const nodeName = (index: number) => `node-${index}`;
export const zoneOf = (node: string) => `zone-${Number(node.slice('node-'.length)) % ZONES}`;

export function newNode(index: number): V1Node {
  const name = nodeName(index);
  const capacity = { ...quantities(NODE_CAPACITY), pods: String(NODE_CAPACITY.pods) };
  const labels = { [HOSTNAME]: name, [ZONE]: zoneOf(name) };
  return {
    metadata: { name, labels },
    status: { capacity, allocatable: capacity, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export function newPod(index: number, shape: Shape, groupLabel = 'group'): V1Pod {
  const { group, urgent, queue, claimsGpu } = shape;
  const labels = group && { [groupLabel]: group.name };
  const annotations =
    group?.rule === 'gang'
      ? { [NAMES.gangAnnotation]: group.name, [NAMES.gangSizeAnnotation]: String(group.size) }
      : undefined;
  return {
    metadata: {
      name: podName(index),
      labels: queue === undefined ? labels : { [NAMES.queueLabel]: `leaf-${queue}` },
      annotations,
    },
    spec: {
      ...specFor(shape),
      ...constraintFor(group, labels),
      resourceClaims: claimsGpu ? [{ name: 'gpu', resourceClaimName: podName(index) }] : undefined,
      priorityClassName: urgent ? URGENT_CLASS.metadata.name : undefined,
    },
  };
}

/** Leaves of unlike weights under parents of twenty. Each has a guarantee that some of its pods exceed, and a limit that none does. */
export function newQueues(leaves: number): object[] {
  const parentOf = (leaf: number) => `parent-${Math.floor(leaf / LEAVES_A_PARENT)}`;
  const queue = (name: string, spec: object) => ({
    apiVersion: 'scheduling.tender/v1',
    kind: 'Queue',
    metadata: { name },
    spec,
  });
  const amounts = { guarantee: { cpu: 1 }, limit: { cpu: '1M' } };
  return Array.from({ length: leaves }, (_, at) => [
    ...(at % LEAVES_A_PARENT === 0 ? [queue(parentOf(at), {})] : []),
    queue(`leaf-${at}`, { parent: parentOf(at), namespaces: ['default'], weight: 1 + (at % 5), ...amounts }),
  ]).flat();
}

/** Its name comes before those of the timed pods, since kube-scheduler takes a backlog in the order of its list. */
export function newAheadPod(index: number, kind: 'unfit' | 'filling'): V1Pod {
  // No kubelet runs, so only a victim without a grace period ever goes.
  const placed = kind === 'filling' && { nodeName: nodeName(index), terminationGracePeriodSeconds: 0 };
  return { metadata: { name: `ahead-${index}` }, spec: { ...specFor(AHEAD_SHAPES[kind]), ...placed } };
}

export function specFor(requests: Resources): V1PodSpec {
  return {
    schedulerName: SCHEDULER_NAME,
    containers: [{ name: 'main', image: 'pause', resources: { requests: quantities(requests) } }],
  };
}

function constraintFor(group: Group | undefined, matchLabels?: Record<string, string>): Partial<V1PodSpec> {
  const labelSelector = { matchLabels };
  if (group?.rule === 'apart') {
    const terms = [{ topologyKey: HOSTNAME, labelSelector }];
    return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
  }
  const constraint = { topologyKey: ZONE, labelSelector, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' };
  return group?.rule === 'spread' ? { topologySpreadConstraints: [constraint] } : {};
}

function quantities({ milliCpu, memoryMiB }: Resources) {
  return { cpu: `${milliCpu}m`, memory: `${memoryMiB}Mi` };
}
