import { isDeepStrictEqual } from 'node:util';
import { NAMES, otherOwnerIn, ownerMarks, type Owner } from '@tender/contracts';
import { formatAmount, readResources, type Node } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';
import type { NodeTemplate } from '../sources/source.js';
import { holdsFinishedPods, isEndedNode, withoutHostLabels } from './ended-node.js';

export interface NodeOptions extends Owner {
  readonly providerId: string;
  /** Where the API server fetches logs. */
  readonly logs: { readonly address: string; readonly port: number };
}

const FORMAT = '1';
const TAINT = { key: NAMES.lent, effect: 'NoSchedule' };
const PRESSURES = ['MemoryPressure', 'DiskPressure', 'PIDPressure'];

type Patch = Record<string, string | null>;

/** A Node that has lost its labels is still known by its annotation. */
export function isVirtualNodeOf({ metadata: { labels, annotations } }: Node, self: Owner): boolean {
  const isVirtual = !!labels?.[NAMES.schedulerLabel] || annotations?.[NAMES.agentAnnotation] !== undefined;
  return isVirtual && !otherOwnerIn(labels, self);
}

/** All that a new Node has but its status. */
export function newNode(host: Host, template: NodeTemplate, options: NodeOptions) {
  const present = (patch: Patch) =>
    Object.fromEntries(Object.entries(patch).filter(([, value]) => value !== null));
  return {
    metadata: {
      name: host.node,
      labels: present(labelsOf(host, template, options)),
      annotations: present(annotationsOf(host, template)),
    },
    spec: { providerID: options.providerId.replaceAll('{node}', host.node), taints: [TAINT] },
  };
}

/** What must change in the Node's metadata and spec. Other people's labels, taints and cordons stay. */
export function nodePatch(
  host: Host,
  template: NodeTemplate,
  options: NodeOptions,
  { metadata, spec }: Node,
) {
  const labels = differences(
    { ...withoutHostLabels({ metadata }), ...labelsOf(host, template, options) },
    metadata.labels,
  );
  const annotations = differences(annotationsOf(host, template), metadata.annotations);
  const tainted = spec?.taints?.some(({ key, effect }) => key === TAINT.key && effect === TAINT.effect);
  if (!labels && !annotations && tainted) return undefined;
  return {
    metadata: { labels, annotations },
    spec: tainted ? undefined : { taints: [...(spec?.taints ?? []), TAINT] },
  };
}

/** What must change in the Node's status, as a merge patch. Without a template, its room stays as it is. */
export function statusPatch(
  host: Host,
  template: NodeTemplate | undefined,
  { logs }: NodeOptions,
  status: Node['status'],
  time: string,
) {
  const conditions = conditionsOf(host, status, time);
  const endpoint = {
    addresses: [{ type: 'InternalIP', address: logs.address }],
    daemonEndpoints: { kubeletEndpoint: { Port: logs.port } },
  };
  const hasEndpoint = isDeepStrictEqual(
    { addresses: status?.addresses, daemonEndpoints: status?.daemonEndpoints },
    endpoint,
  );
  // A new relay serves the kept logs of a host that it has never heard.
  if (!template) return hasEndpoint ? conditions && { conditions } : { conditions, ...endpoint };
  const lent = new Map(
    Object.entries(template.resources)
      .filter(([, amount]) => amount > 0)
      .map(([name, amount]) => [name, BigInt(amount)]),
  );
  const current =
    isDeepStrictEqual(readResources(status?.capacity), lent) &&
    isDeepStrictEqual(
      readResources(status?.allocatable),
      new Map(lent.entries().filter(([name]) => name !== 'pods')),
    ) &&
    hasEndpoint;
  if (current) return conditions && { conditions };
  const amounts: Patch = {
    ...Object.fromEntries(
      Object.keys({ ...status?.capacity, ...status?.allocatable }).map((name) => [name, null]),
    ),
    ...Object.fromEntries(Array.from(lent, ([name, amount]) => [name, formatAmount(name, amount)])),
  };
  const nodeInfo = {
    operatingSystem: 'linux',
    architecture: template.architecture,
    containerRuntimeVersion: template.simulated ? 'simulated://' : 'containerd://',
  };
  // No taint keeps out a pod that tolerates everything. With no pods allocatable, no other scheduler binds one here or
  // preempts for it. Tender reads the capacity.
  return { capacity: amounts, allocatable: { ...amounts, pods: '0' }, conditions, nodeInfo, ...endpoint };
}

function labelsOf({ node }: Host, template: NodeTemplate, owner: Owner): Patch {
  return {
    ...template.labels,
    'kubernetes.io/hostname': node,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': template.architecture || null,
    'node.kubernetes.io/exclude-from-external-load-balancers': 'true',
    [NAMES.lent]: 'true',
    ...ownerMarks(owner),
    [NAMES.simulatedLabel]: template.simulated ? 'true' : null,
  };
}

function annotationsOf({ agent }: Host, template: NodeTemplate): Patch {
  return {
    'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true',
    [NAMES.formatAnnotation]: FORMAT,
    [NAMES.agentAnnotation]: agent ?? null,
    [NAMES.hostLabelsAnnotation]: Object.keys(template.labels).sort().join(),
    [NAMES.untilAnnotation]: template.until ? new Date(template.until).toISOString() : null,
    ...template.annotations,
  };
}

function differences(wanted: Patch, actual: Readonly<Record<string, string>> = {}): Patch | undefined {
  const changed = Object.entries(wanted).filter(
    ([key, value]) => (Object.hasOwn(actual, key) ? actual[key] : null) !== value,
  );
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}

/** The whole list, if any of ours differs. Low disk is told in the offer: DiskPressure would taint the Node. */
function conditionsOf(host: Host, status: Node['status'], time: string) {
  // Kubernetes evicts even the finished pods of a Node that is not Ready.
  const keptAs = isEndedNode(host.object)
    ? 'LoanEnded'
    : holdsFinishedPods(host)
      ? 'KeepsFinishedPods'
      : undefined;
  const isReady = !!keptAs || host.source.isReady(host);
  if (isReady === undefined) return undefined;
  const ready = isReady
    ? { status: 'True', reason: keptAs ?? 'HostReporting' }
    : { status: 'False', reason: 'HostSilent' };
  const own = [
    { type: 'Ready', ...ready },
    ...PRESSURES.map((type) => ({ type, status: 'False', reason: 'HostIsLent' })),
  ];
  const actual = status?.conditions ?? [];
  const changed = own.filter(
    (condition) =>
      !actual.some(
        ({ type, status, reason }) =>
          type === condition.type && status === condition.status && reason === condition.reason,
      ),
  );
  if (changed.length === 0) return undefined;
  return [
    ...actual.filter(({ type }) => !changed.some((condition) => condition.type === type)),
    ...changed.map((condition) => ({ ...condition, lastHeartbeatTime: time, lastTransitionTime: time })),
  ];
}
