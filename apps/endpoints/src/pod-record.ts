import { NAMES, readTaskRecord, type PortMapping } from '@tender/contracts';
import { conditionOf, hasEnded, type Labels, type Node, type Pod } from '@tender/kube-model';
import { containerPortsOf, type WantedPort } from '@tender/placement';
import { LABELS } from './labels.js';

/** The host ports that a Binding recorded, or why the record is not believed. */
export type Grant = { readonly ports: readonly PortMapping[] } | { readonly doubt: string };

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
  /** Nothing if it has no task record. */
  readonly grant: Grant | undefined;
}

export interface NodeRecord {
  readonly zone: string | undefined;
  readonly lent: boolean;
  /** A lent host that is out of touch. Its pods' status is the last that it reported. */
  readonly silent: boolean;
}

export function readNode({ metadata: { labels }, status }: Node): NodeRecord {
  const lent = labels?.[NAMES.lent] === 'true';
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return { zone: labels?.[LABELS.zone] || undefined, lent, silent: lent && ready?.status === 'False' };
}

/** Nothing for a pod that has ended or is nowhere yet. */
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
    // A pod is given its ports once, with its node. Whatever the annotations say later is someone's edit.
    grant: earlier?.nodeName ? earlier.grant : grantOf(pod),
  };
}

function grantOf({ metadata: { uid, annotations, managedFields = [] } }: Pod): Grant | undefined {
  const record = readTaskRecord(uid, annotations);
  if (!record) return undefined;
  if ('damage' in record) return { doubt: record.damage };
  // The annotations of a Binding have no field manager, and those of any other write do.
  const edited = managedFields.some(({ fieldsV1 }) =>
    JSON.stringify(fieldsV1 ?? {}).includes(`"f:${NAMES.portsAnnotation}"`),
  );
  return edited ? { doubt: `${NAMES.portsAnnotation} was edited` } : { ports: record.ports };
}
