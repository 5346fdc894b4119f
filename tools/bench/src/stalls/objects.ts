import type { V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { HOSTNAME, newPod, nodeName, ZONE } from '../objects.js';
import { AHEAD_SHAPES, SMALL_POD, type Shape } from '../workloads.js';

export const VOLUMES_PATH = '/api/v1/persistentvolumes';
export const PVCS_PATH = '/api/v1/namespaces/default/persistentvolumeclaims';

export const LOCAL_CLASS = {
  metadata: { name: 'local' },
  provisioner: 'kubernetes.io/no-provisioner',
  volumeBindingMode: 'WaitForFirstConsumer',
};

/** The name of a pod that must never be bound. */
export const waitingName = (index: number) => `waiting-${index}`;
export const isWaitingPod = (name: string) => name.startsWith('waiting-');

export function podOf(name: string, shape: Shape, spec: Partial<V1PodSpec> = {}): V1Pod {
  const pod = newPod(0, shape);
  return { metadata: { ...pod.metadata, name }, spec: { containers: [], ...pod.spec, ...spec } };
}

export const smallPod = (name: string) => podOf(name, SMALL_POD);
export const unfitPod = (index: number) => podOf(waitingName(index), AHEAD_SHAPES.unfit);

/** A pod that another scheduler has placed. */
export const placedPod = (name: string, node: number, shape: Shape) =>
  podOf(name, shape, { schedulerName: 'other', nodeName: nodeName(node) });

export function gangMember(name: string, size: number, milliCpu: number, spec?: Partial<V1PodSpec>): V1Pod {
  return podOf(name, { milliCpu, memoryMiB: 100, group: { rule: 'gang', name: 'job', size } }, spec);
}

/** For the members of that gang. */
export const IN_ONE_ZONE: Partial<V1PodSpec> = {
  affinity: {
    podAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: ZONE, labelSelector: { matchLabels: { group: 'job' } } },
      ],
    },
  },
};

const LOCAL = { storageClassName: LOCAL_CLASS.metadata.name, accessModes: ['ReadWriteOnce'] };

export function localVolume(node: number, storage: string) {
  const matchExpressions = [{ key: HOSTNAME, operator: 'In', values: [nodeName(node)] }];
  return {
    metadata: { name: nodeName(node) },
    spec: {
      ...LOCAL,
      capacity: { storage },
      local: { path: '/mnt/disk' },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  };
}

export function localPvc(name: string, storage: string) {
  return { metadata: { name }, spec: { ...LOCAL, resources: { requests: { storage } } } };
}

/** Its volume claim has its own name. */
export const podWithPvc = (name: string) =>
  podOf(name, SMALL_POD, { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }] });
