import type { V1NodeSelectorTerm, V1Toleration } from '@kubernetes/client-node';
import type { Pod } from '@tender/contracts';
import { isSidecar, requestSourceOf, totalRequests, type Resources } from './requests.js';
import { selectorOf, selectorOfLabels, type Selector } from './selector.js';

export const ANY_ADDRESS = '0.0.0.0';

export interface HostPort {
  readonly address: string;
  readonly protocol: string;
  readonly port: number;
}

/** What a pod's spec asks of a node. Pods that ask for the same share one record. */
export interface Demand {
  readonly id: number;
  readonly priority: number;
  readonly requests: Resources;
  /** For scores only: a container that asks for nothing is not free. */
  readonly assumed: Resources;
  readonly ports: readonly HostPort[];
  readonly tolerations: readonly V1Toleration[];
  readonly nodeSelector: Selector;
  /** Required node affinity: one term must match. */
  readonly nodeTerms: readonly V1NodeSelectorTerm[] | undefined;
  /** Hard rules that the pod relies on and that Tender cannot judge. */
  readonly unsupported: readonly string[];
  readonly repels: readonly { readonly selector: Selector | undefined }[];
}

const ASSUMED_REQUESTS = { cpu: '100m', memory: '200Mi' };

/** The parts of a pod that its demand depends on, as plain data: equal sources give equal demands. */
export function demandSourceOf(pod: Pod) {
  const { spec } = pod;
  const running = [...spec.containers, ...(spec.initContainers?.filter(isSidecar) ?? [])];
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const uses = {
    'inter-pod affinity': podAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length,
    'inter-pod anti-affinity': podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length,
    'topology spread': spec.topologySpreadConstraints?.some((c) => c.whenUnsatisfiable === 'DoNotSchedule'),
    'persistent volumes': spec.volumes?.some(
      (v) =>
        v.persistentVolumeClaim ??
        v.ephemeral ??
        v.gcePersistentDisk ??
        v.awsElasticBlockStore ??
        v.iscsi ??
        v.rbd,
    ),
    'resource claims (DRA)': spec.resourceClaims?.length,
    gangs:
      pod.metadata.annotations?.['scheduling.tender/gang'] ??
      pod.metadata.labels?.['scheduling.x-k8s.io/pod-group'],
  };
  return {
    priority: spec.priority ?? 0,
    requests: requestSourceOf(pod),
    ports: running.flatMap(({ ports = [] }) => ports.filter(({ hostPort }) => hostPort)),
    tolerations: spec.tolerations ?? [],
    nodeSelector: spec.nodeSelector,
    nodeAffinity,
    unsupported: Object.entries(uses)
      .filter(([, used]) => used)
      .map(([name]) => name),
    antiAffinity: podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
  };
}

export function readDemand(id: number, source: ReturnType<typeof demandSourceOf>): Demand {
  return {
    id,
    priority: source.priority,
    requests: totalRequests(source.requests),
    assumed: totalRequests(source.requests, ASSUMED_REQUESTS),
    ports: source.ports.map(({ hostIP, protocol = 'TCP', hostPort = 0 }) => ({
      address: hostIP || ANY_ADDRESS,
      protocol,
      port: hostPort,
    })),
    tolerations: source.tolerations,
    nodeSelector: selectorOfLabels(source.nodeSelector),
    nodeTerms: source.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    unsupported: source.unsupported,
    repels: source.antiAffinity.map(({ labelSelector }) => ({
      selector: labelSelector && selectorOf(labelSelector),
    })),
  };
}
