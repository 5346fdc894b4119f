import type {
  V1Affinity,
  V1PersistentVolumeClaimSpec,
  V1PersistentVolumeSpec,
  V1PodAffinityTerm,
  V1TopologySpreadConstraint,
} from '@kubernetes/client-node';
import type { Manifest } from './objects.js';

type Labels = Record<string, string>;

export const HOST = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

export function podTerm(
  matchLabels: Labels,
  topologyKey = HOST,
  rest?: Partial<V1PodAffinityTerm>,
): V1PodAffinityTerm {
  return { topologyKey, labelSelector: { matchLabels }, ...rest };
}

export function near(...terms: V1PodAffinityTerm[]): V1Affinity {
  return { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
}

export function apart(...terms: V1PodAffinityTerm[]): V1Affinity {
  return { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
}

export function spread(
  matchLabels: Labels,
  topologyKey = HOST,
  rest?: Partial<V1TopologySpreadConstraint>,
): V1TopologySpreadConstraint {
  return {
    topologyKey,
    maxSkew: 1,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels },
    ...rest,
  };
}

export function inGang(name: string, size: number | string): Labels {
  return { 'scheduling.tender/gang': name, 'scheduling.tender/gang-size': String(size) };
}

export function budget(name: string, matchLabels: Labels, disruptionsAllowed: number): Manifest {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name, namespace: 'default' },
    spec: { selector: { matchLabels }, maxUnavailable: disruptionsAllowed },
    status: {
      observedGeneration: 1,
      disruptionsAllowed,
      currentHealthy: 1,
      desiredHealthy: 1,
      expectedPods: 1,
    },
  };
}

export function mount(claimName: string) {
  return { name: claimName, persistentVolumeClaim: { claimName } };
}

/** With `volumeName`, it is marked as bound. */
export function volumeClaim(
  name: string,
  { size = '1Gi', ...spec }: V1PersistentVolumeClaimSpec & { size?: string } = {},
): Manifest {
  const annotations = spec.volumeName ? { 'pv.kubernetes.io/bind-completed': 'yes' } : undefined;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, namespace: 'default', annotations },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'late',
      resources: { requests: { storage: size } },
      ...spec,
    },
  };
}

export interface VolumeOptions extends V1PersistentVolumeSpec {
  readonly size?: string;
  /** The one node that reaches it. */
  readonly on?: string;
  readonly labels?: Labels;
}

export function volume(name: string, { size = '1Gi', on, labels, ...spec }: VolumeOptions = {}): Manifest {
  const nodeAffinity = on && {
    required: { nodeSelectorTerms: [{ matchExpressions: [{ key: HOST, operator: 'In', values: [on] }] }] },
  };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name, labels },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'late',
      capacity: { storage: size },
      csi: { driver: 'disks.example.com', volumeHandle: name },
      nodeAffinity,
      ...spec,
    },
    status: { phase: 'Available' },
  };
}

export function storageClass(name = 'late', rest?: object): Manifest {
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name },
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
    ...rest,
  };
}

export function attachLimit(node: string, count: number): Manifest {
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSINode',
    metadata: { name: node },
    spec: { drivers: [{ name: 'disks.example.com', nodeID: node, allocatable: { count } }] },
  };
}
