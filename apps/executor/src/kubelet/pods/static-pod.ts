import { hostnameOf, type PodBody } from '@tender/contracts';
import type { PodSpec } from '@tender/kube-model';
import { mapContainers, type Container } from '../../pods/containers.js';
import { digestOf } from '../layout.js';

export interface StaticPod {
  readonly apiVersion: 'v1';
  readonly kind: 'Pod';
  readonly metadata: {
    readonly uid: string;
    readonly namespace: string;
    readonly name: string;
    readonly deletionTimestamp?: string;
    readonly deletionGracePeriodSeconds?: number;
  };
  readonly spec: PodSpec;
}

/** Any other field is for the scheduler or the cluster, or would make the kubelet drop the pod. */
const KEPT_FIELDS = [
  'activeDeadlineSeconds',
  'dnsConfig',
  'hostAliases',
  'hostIPC',
  'hostNetwork',
  'hostPID',
  'hostnameOverride',
  'restartPolicy',
  'securityContext',
  'setHostnameAsFQDN',
  'shareProcessNamespace',
  'subdomain',
  'terminationGracePeriodSeconds',
] as const satisfies (keyof PodSpec)[];

/** Not the pod's own name: the kubelet would not start it until an earlier pod of that name had stopped. */
export const staticNameOf = (uid: string) => `pod-${digestOf(uid, 24)}`;

/** The kubelet adds its node's name to that of every static pod. */
export const KUBELET_NODE = 'lent';
export const sandboxNameOf = (uid: string) => `${staticNameOf(uid)}-${KUBELET_NODE}`;

/** It has no labels or annotations, since some of those steer the kubelet and containerd. */
export function staticPodOf(
  { metadata, spec, volumes }: PodBody,
  folderOf: (volume: string) => string,
): StaticPod {
  const resolved = new Set(volumes.map(({ name }) => name));
  const translate = (container: Container) => containerOf(container, resolved);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { uid: metadata.uid, namespace: metadata.namespace, name: staticNameOf(metadata.uid) },
    spec: {
      ...Object.fromEntries(KEPT_FIELDS.map((field) => [field, spec[field]])),
      hostname: hostnameOf(metadata.name, spec),
      dnsPolicy: spec.dnsPolicy === 'None' ? 'None' : 'Default',
      enableServiceLinks: false,
      initContainers: spec.initContainers?.map(translate),
      containers: spec.containers.map(translate),
      volumes: spec.volumes?.map(({ name, emptyDir, hostPath, ...other }) => {
        if (resolved.has(name)) return { name, hostPath: { path: folderOf(name), type: 'Directory' } };
        const [kind] = Object.keys(other);
        if (kind) throw new Error(`the ${kind} volume ${name} cannot be used on a lent host`);
        return { name, emptyDir, hostPath };
      }),
    },
  };
}

function containerOf(container: Container, resolved: ReadonlySet<string>): Container {
  const { name, env, envFrom, resources: { limits, requests } = {}, volumeMounts } = container;
  const refersToCluster = env?.some(({ valueFrom }) => valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef);
  if (envFrom?.length || refersToCluster)
    throw new Error(`the container ${name} has variables that were not resolved`);
  // The kubelet would take a limit for the request, and then find less room than the executor did.
  const nothing = Object.fromEntries(
    ['cpu', 'memory', 'ephemeral-storage'].filter((it) => limits?.[it]).map((it) => [it, '0']),
  );
  // To the kubelet the lent disk looks smaller than it is, by its filesystem's own blocks.
  const noDisk = requests?.['ephemeral-storage'] ? { 'ephemeral-storage': '0' } : undefined;
  return {
    ...container,
    securityContext: withoutRawSockets(container.securityContext),
    resources: { limits, requests: { ...nothing, ...requests, ...noDisk } },
    volumeMounts: volumeMounts?.map((mount) =>
      resolved.has(mount.name) ? { ...mount, readOnly: true } : mount,
    ),
  };
}

/**
 * With raw sockets a pod could send with the address of a pod in another namespace, and so pass the firewall.
 * Asking for them takes `--allow privileged`.
 */
function withoutRawSockets(context: Container['securityContext'] = {}): Container['securityContext'] {
  const { add = [], drop = [] } = context.capabilities ?? {};
  if (context.privileged || add.some((name) => /^(ALL|NET_RAW)$/i.test(name))) return context;
  return { ...context, capabilities: { ...context.capabilities, drop: [...drop, 'NET_RAW'] } };
}

export function withImages(pod: StaticPod, imageOf: (container: string) => string | undefined): StaticPod {
  const update = (container: Container) => ({
    ...container,
    image: imageOf(container.name) ?? container.image,
  });
  return { ...pod, spec: mapContainers(pod.spec, update) };
}

/** The kubelet stops it as it does a deleted pod, and goes on listing it. Without its file it would not. */
export function markedDeleted(pod: StaticPod, wallMs: number, withinSeconds: number): StaticPod {
  const deletionTimestamp = new Date(wallMs + withinSeconds * 1000).toISOString();
  return {
    ...pod,
    metadata: { ...pod.metadata, deletionTimestamp, deletionGracePeriodSeconds: Math.max(1, withinSeconds) },
  };
}
