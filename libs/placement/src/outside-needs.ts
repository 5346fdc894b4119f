import {
  clusterOnlyFeaturesOf,
  NAMES,
  privilegesOf,
  readTaskRecord,
  type Pod,
  type PortMapping,
  type Privilege,
} from '@tender/contracts';
import { readGangRef } from './gang-ref.js';
import { isSidecar } from './requests.js';

/** A container's port. Without a host port, one is to be assigned. */
export type WantedPort = Omit<PortMapping, 'hostPort'> & { readonly hostPort?: number };

/** What matters about a pod that has opted in to lent hosts. */
export interface OutsideNeeds {
  /** Why it cannot work on any of them. */
  readonly obstacles: readonly { readonly detail: string; readonly remedy: string }[];
  readonly privileges: readonly Privilege[];
  readonly deadlineSeconds: number | undefined;
  readonly ports: readonly WantedPort[];
}

/** Nothing unless a toleration names the taint's key: one that tolerates everything was not meant for this. */
export function readOutsideNeeds(pod: Pod): OutsideNeeds | undefined {
  const { spec } = pod;
  if (!spec.tolerations?.some(({ key }) => key === NAMES.lent)) return undefined;
  const { annotations = {} } = pod.metadata;
  const hostPorts = annotations[NAMES.hostPortsAnnotation] ?? 'fixed';
  const obstacles = clusterOnlyFeaturesOf(spec).map((feature) => ({
    detail: `the pod uses ${feature}`,
    remedy: `do without ${feature}`,
  }));
  if (readGangRef(pod) && annotations[NAMES.gangOnLentAnnotation] !== 'true') {
    obstacles.push({
      detail: 'the pod is in a gang, which usually needs cluster DNS',
      remedy: `annotate the pod ${NAMES.gangOnLentAnnotation}=true`,
    });
  }
  if (hostPorts !== 'fixed' && hostPorts !== 'assign') {
    obstacles.push({
      detail: `its ${NAMES.hostPortsAnnotation} is neither fixed nor assign`,
      remedy: `correct the annotation ${NAMES.hostPortsAnnotation}`,
    });
  }
  const ports = [...spec.containers, ...(spec.initContainers?.filter(isSidecar) ?? [])].flatMap(
    ({ name: container, ports = [] }) =>
      ports
        .filter(({ hostPort }) => hostPort || hostPorts === 'assign')
        .map(({ name, protocol = 'TCP', containerPort, hostPort, hostIP }) => ({
          container,
          name,
          protocol: protocol as PortMapping['protocol'],
          containerPort,
          hostPort,
          hostIP,
        })),
  );
  return {
    obstacles,
    privileges: privilegesOf(spec, annotations),
    deadlineSeconds: spec.activeDeadlineSeconds,
    ports,
  };
}

/** The host ports that a Binding recorded. A stored pod's own ports cannot be changed to show them. */
export function recordedPortsOf({ metadata, spec }: Pod): readonly PortMapping[] {
  const record = spec.nodeName ? readTaskRecord(metadata.uid, metadata.annotations) : undefined;
  return record && 'ports' in record ? record.ports : [];
}
