import { clusterOnlyFeaturesOf, hostnameOf, MAX_BODY_BYTES, type PodBody } from '@tender/contracts';
import { containersOf, type PodSpec } from '@tender/kube-model';
import {
  tooLarge,
  Unresolved,
  type Container,
  type Lookup,
  type PlacedPod,
  type Rendering,
} from './inputs.js';
import { asProjected } from './references.js';
import { renderRegistries } from './registries.js';
import { renderProbes, renderVariables } from './variables.js';
import { renderFiles } from './volumes.js';

/** A static pod may not have the first five, and the host's kubelet would judge the rest against the wrong Node. */
const CLUSTER_FIELDS = {
  serviceAccount: undefined,
  serviceAccountName: undefined,
  automountServiceAccountToken: undefined,
  imagePullSecrets: undefined,
  ephemeralContainers: undefined,
  nodeName: undefined,
  nodeSelector: undefined,
  affinity: undefined,
  topologySpreadConstraints: undefined,
  priority: undefined,
  priorityClassName: undefined,
} satisfies Partial<PodSpec>;

type PreviousBody = Omit<PodBody, 'metadata'>;

/** In place of a body that the host has and the relay does not. A host keeps the files of a volume that an update omits. */
export const UNKNOWN_BODY: PreviousBody = { spec: { containers: [] }, volumes: [], registries: [] };

export interface Rendered {
  readonly body?: PodBody;
  readonly problems: readonly Unresolved[];
}

/**
 * A part that cannot be resolved is taken from the `previous` body, so that a deleted ConfigMap does not keep a
 * running pod from its next token. Without such a body, any problem means that there is none.
 */
export function renderBody(
  pod: PlacedPod,
  lookup: Lookup,
  apiServer: URL,
  previous?: PreviousBody,
): Rendered {
  const features = clusterOnlyFeaturesOf(pod.spec);
  if (features.length > 0)
    return { problems: [new Unresolved(`the pod uses ${features.join(' and ')}, which a lent host lacks`)] };

  let totalBytes = 0;
  const countBytes = (bytes: number) => {
    if ((totalBytes += bytes) > MAX_BODY_BYTES) throw tooLarge();
  };
  const rendering = { ...lookup, pod, apiServer, countBytes };
  const problems: Unresolved[] = [];
  const attempt = <Part>(render: () => Part, kept: Part): Part => {
    try {
      return render();
    } catch (error) {
      if (!(error instanceof Unresolved)) throw error;
      problems.push(error);
      return kept;
    }
  };

  const volumes = (pod.spec.volumes ?? []).flatMap((volume) => {
    const projected = asProjected(volume);
    if (!projected) return [];
    const kept = previous?.volumes.find(({ name }) => name === volume.name)?.files;
    const files = attempt(() => renderFiles(rendering, projected), kept);
    return files ? { name: volume.name, files } : [];
  });
  const filled = new Set(pod.spec.volumes?.filter(asProjected).map(({ name }) => name));
  const renderContainer = (container: Container): Container => {
    const kept = previous && containersOf(previous.spec).find(({ name }) => name === container.name);
    return {
      ...container,
      ...attempt(() => renderProbes(rendering, container), {}),
      env: attempt(() => renderVariables(rendering, container), kept?.env),
      envFrom: undefined,
      ports: withHostPorts(pod, container),
      volumeMounts: container.volumeMounts?.map((mount) =>
        filled.has(mount.name) ? { ...mount, readOnly: true } : mount,
      ),
    };
  };
  const spec: PodSpec = {
    ...pod.spec,
    ...CLUSTER_FIELDS,
    hostname: hostnameOf(pod.metadata.name, pod.spec),
    initContainers: pod.spec.initContainers?.map(renderContainer),
    containers: pod.spec.containers.map(renderContainer),
    volumes: pod.spec.volumes?.map((volume) => (filled.has(volume.name) ? { name: volume.name } : volume)),
  };
  const registries = attempt(() => renderRegistries(rendering), previous?.registries ?? []);
  if (totalBytes > MAX_BODY_BYTES || (problems.length > 0 && !previous)) return { problems };
  return { body: { metadata: pod.metadata, spec, volumes, registries }, problems };
}

function withHostPorts(
  { ports: mappings }: Rendering['pod'],
  { name, ports }: Container,
): Container['ports'] {
  const isFixed = (hostPort: number, protocol: string) =>
    ports?.some((port) => port.hostPort === hostPort && (port.protocol ?? 'TCP') === protocol);
  const assigned = mappings.filter((one) => one.container === name && !isFixed(one.hostPort, one.protocol));
  return ports?.map((port) => {
    if (port.hostPort) return port;
    const index = assigned.findIndex(
      (one) => one.containerPort === port.containerPort && one.protocol === (port.protocol ?? 'TCP'),
    );
    const [mapping] = index < 0 ? [] : assigned.splice(index, 1);
    return mapping ? { ...port, hostPort: mapping.hostPort, hostIP: mapping.hostIP ?? port.hostIP } : port;
  });
}
