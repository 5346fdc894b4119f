// Objects of the size and shape that production clusters have.
import type { V1Node, V1Pod, V1PodSpec, V1PodTemplateSpec } from '@kubernetes/client-node';
import { HOSTNAME, newNode, podName, specFor, ZONE } from './objects.js';
import { REPLICAS, type Resources } from './workloads.js';

export const REPLICA_SETS_PATH = '/apis/apps/v1/namespaces/default/replicasets';
export const SERVICES_PATH = '/api/v1/namespaces/default/services';

const IMAGES = 200;
const IMAGES_A_NODE = 20;
const VARIABLES = 15;
const NODES_A_SOFT_TAINT = 50;
const LINUX = { 'kubernetes.io/os': 'linux' };

const imageOf = (number: number) => `registry.example/team/app-${number % IMAGES}:1.0`;
const appOf = (set: number) => ({ app: `app-${set}` });

/** Those of a node that has pulled `pulled` new images, and removed as many old ones. */
export const imagesOfNode = (index: number, pulled = 0) =>
  Array.from({ length: IMAGES_A_NODE }, (_, at) => {
    const number = (index * 7 + (pulled + at) * 11) % IMAGES;
    const digest = `registry.example/team/app-${number}@sha256:${String(number).padStart(64, '0')}`;
    return { names: [digest, imageOf(number)], sizeBytes: (100 + 4 * number) * 2 ** 20 };
  });

export function newRealNode(index: number): V1Node {
  const { metadata, status } = newNode(index);
  const taint = {
    key: 'DeletionCandidateOfClusterAutoscaler',
    value: `${index}`,
    effect: 'PreferNoSchedule',
  };
  return {
    metadata: { ...metadata, labels: { ...metadata?.labels, ...LINUX } },
    spec: index % NODES_A_SOFT_TAINT === 0 ? { taints: [taint] } : {},
    status: { ...status, images: imagesOfNode(index) },
  };
}

export function templateOf(set: number, requests: Resources): V1PodTemplateSpec & { spec: V1PodSpec } {
  const spec = specFor(requests);
  const container = {
    image: imageOf(set),
    ports: [{ name: 'http', containerPort: 8080 }],
    env: Array.from({ length: VARIABLES }, (_, at) => ({
      name: `SETTING_${at}`,
      value: `value-${set}-${at}`,
    })),
    volumeMounts: [
      { name: 'config', mountPath: '/etc/app' },
      { name: 'scratch', mountPath: '/tmp' },
    ],
    readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
  };
  return {
    metadata: { labels: appOf(set) },
    spec: {
      ...spec,
      ...preferenceOf(set),
      containers: spec.containers.map((main) => ({ ...main, ...container })),
      volumes: [
        { name: 'config', configMap: { name: `app-${set}` } },
        { name: 'scratch', emptyDir: {} },
      ],
      nodeSelector: LINUX,
    },
  };
}

function preferenceOf(set: number): Partial<V1PodSpec> {
  const labelSelector = { matchLabels: appOf(set) };
  const apart = [{ weight: 100, podAffinityTerm: { topologyKey: HOSTNAME, labelSelector } }];
  const spread = [{ topologyKey: ZONE, labelSelector, maxSkew: 1, whenUnsatisfiable: 'ScheduleAnyway' }];
  if (set % 3 === 0)
    return { affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: apart } } };
  return set % 3 === 1 ? { topologySpreadConstraints: spread } : {};
}

export const newReplicaSet = (set: number, requests: Resources) => ({
  metadata: { name: `app-${set}` },
  spec: { replicas: REPLICAS, selector: { matchLabels: appOf(set) }, template: templateOf(set, requests) },
});

/** It is headless, since the sandbox has few cluster addresses. A scheduler reads only the selector. */
export const newService = (set: number) => ({
  metadata: { name: `app-${set}` },
  spec: { clusterIP: 'None', selector: appOf(set), ports: [{ port: 80, targetPort: 8080 }] },
});

export const setOf = (podIndex: number) => Math.floor(podIndex / REPLICAS);

/** `ownerUid` is that of its ReplicaSet. */
export function newRealPod(index: number, requests: Resources, ownerUid?: string): V1Pod {
  const set = setOf(index);
  const { metadata, spec } = templateOf(set, requests);
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `app-${set}`, controller: true };
  const ownerReferences = ownerUid === undefined ? undefined : [{ ...owner, uid: ownerUid }];
  return { metadata: { ...metadata, name: podName(index), ownerReferences }, spec };
}
