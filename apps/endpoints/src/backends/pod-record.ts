import { NAMES, readPortsCondition, readTaskRecord, type PortMapping } from '@tender/contracts';
import { conditionOf, hasEnded, type Labels, type Node, type Pod } from '@tender/kube-model';
import { containerPortsOf, type WantedPort } from '@tender/placement';
import { LABELS } from '../labels.js';

/** The host ports that the relay or a Binding recorded, or why that record is not trusted. */
export type AssignedPorts = { readonly ports: readonly PortMapping[] } | { readonly untrusted: string };

export interface PodRecord {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  readonly nodeName: string | undefined;
  readonly hostname: string | undefined;
  readonly subdomain: string | undefined;
  readonly hostNetwork: boolean;
  readonly ports: readonly WantedPort[];
  readonly podIPs: readonly string[];
  readonly hostIPs: readonly string[];
  readonly ready: boolean;
  readonly terminating: boolean;
  /** Undefined if the pod has no task record. */
  readonly assignedPorts: AssignedPorts | undefined;
}

export interface NodeRecord {
  readonly zone: string | undefined;
  readonly lent: boolean;
  /** A lent host that has stopped reporting, so its pods' status is stale. */
  readonly unreachable: boolean;
}

export function readNode({ metadata: { labels }, status }: Node): NodeRecord {
  const lent = labels?.[NAMES.lent] === 'true';
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return { zone: labels?.[LABELS.zone] || undefined, lent, unreachable: lent && ready?.status === 'False' };
}

/** Undefined for a pod that has terminated, or has neither a node nor an IP. */
export function readPod(pod: Pod, earlier: PodRecord | undefined): PodRecord | undefined {
  const { metadata, spec, status } = pod;
  if (hasEnded(pod) || !(spec.nodeName || status?.podIP)) return undefined;
  return {
    uid: metadata.uid,
    namespace: metadata.namespace,
    name: metadata.name,
    labels: metadata.labels ?? {},
    nodeName: spec.nodeName,
    hostname: spec.hostname,
    subdomain: spec.subdomain,
    hostNetwork: spec.hostNetwork ?? false,
    ports: earlier?.ports ?? containerPortsOf(spec),
    podIPs: status?.podIPs?.map(({ ip }) => ip) ?? [],
    hostIPs: status?.hostIPs?.map(({ ip }) => ip) ?? (status?.hostIP ? [status.hostIP] : []),
    ready: conditionOf(pod, 'Ready')?.status === 'True',
    terminating: metadata.deletionTimestamp !== undefined,
    // Ports are assigned once, at binding. Later changes to the annotations are ignored.
    assignedPorts: portsInStatusOf(pod) ?? (earlier?.nodeName ? earlier.assignedPorts : assignedPortsOf(pod)),
  };
}

/**
 * The relay writes these together with the host's address. So the annotations decide only for a pod that got its
 * address from an earlier release, until the relay has caught up with it.
 */
function portsInStatusOf(pod: Pod): AssignedPorts | undefined {
  const record = readPortsCondition(pod);
  return record && 'damage' in record ? { untrusted: record.damage } : record;
}

function assignedPortsOf({
  metadata: { uid, annotations, managedFields = [] },
}: Pod): AssignedPorts | undefined {
  const record = readTaskRecord(uid, annotations);
  if (!record) return undefined;
  if ('damage' in record) return { untrusted: record.damage };
  // The annotations of a Binding have no field manager, and those of any other write do.
  const edited = managedFields.some(({ fieldsV1 }) =>
    JSON.stringify(fieldsV1 ?? {}).includes(`"f:${NAMES.portsAnnotation}"`),
  );
  return edited ? { untrusted: `${NAMES.portsAnnotation} was edited` } : { ports: record.ports };
}
