import type { V1Node, V1Pod } from '@kubernetes/client-node';
import type { Resources } from './workloads.js';

export const PODS_PATH = '/api/v1/namespaces/default/pods';
export const NODES_PATH = '/api/v1/nodes';
export const EVENTS_PATH = '/api/v1/namespaces/default/events';

export const NODE_CAPACITY = { milliCpu: 4000, memoryMiB: 32 * 1024, pods: 110 };
const ZONES = 10;

export const podName = (index: number) => `pod-${index}`;
export const podIndex = (name: string) => Number(name.slice('pod-'.length));

export function newNode(index: number): V1Node {
  const name = `node-${index}`;
  const capacity = { ...quantities(NODE_CAPACITY), pods: String(NODE_CAPACITY.pods) };
  const labels = { 'kubernetes.io/hostname': name, 'topology.kubernetes.io/zone': `zone-${index % ZONES}` };
  return {
    metadata: { name, labels },
    status: { capacity, allocatable: capacity, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export function newPod(index: number, requests: Resources, schedulerName: string): V1Pod {
  return {
    metadata: { name: podName(index) },
    spec: {
      schedulerName,
      containers: [{ name: 'main', image: 'pause', resources: { requests: quantities(requests) } }],
    },
  };
}

function quantities({ milliCpu, memoryMiB }: Resources) {
  return { cpu: `${milliCpu}m`, memory: `${memoryMiB}Mi` };
}
