// A Node that outlives its loan. Without it Kubernetes would delete its finished pods, and could not route their logs.
import { NAMES } from '@tender/contracts';
import { hasEnded, type Node } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';
import { ownershipOf } from '../pods/task-ownership.js';
import type { NodeTemplate } from '../sources/source.js';

export const isEndedNode = (node: Node | undefined) => node?.metadata.labels?.[NAMES.endedLabel] === 'true';

/** Whether the Node of a host that has left is still needed for its finished pods. */
export function outlivesLoan(host: Host, retentionMs: number, wallMs: number): boolean {
  if (wallMs - (endedAtOf(host.object) ?? wallMs) >= retentionMs) return false;
  return finishedPodsOf(host).next().done !== true;
}

/** Whether a lost host, whose loan cannot end while some pod waits for it, has pods that finished before. */
export const holdsFinishedPods = (host: Host) =>
  host.contact === 'lost' && finishedPodsOf(host).some(({ status }) => status?.reason !== 'HostLost');

const finishedPodsOf = (host: Host) =>
  host.pods
    .values()
    .filter(
      (pod) => hasEnded(pod) && !pod.metadata.deletionTimestamp && ownershipOf(host, pod).kind !== 'foreign',
    );

/** What must change in the Node's metadata to say that its loan has ended. */
export function endPatch(node: Node, time: string) {
  if (endedAtOf(node) !== undefined) return undefined;
  // With these it would be an empty domain to kube-scheduler, and so hold back pods that must spread evenly.
  const dropped = { 'kubernetes.io/hostname': null, ...withoutHostLabels(node) };
  const { labels, annotations } = marksOf('true', time).metadata;
  return { metadata: { labels: { ...dropped, ...labels }, annotations } };
}

/** The same, to say that it is lent again. */
export const reopenPatch = (node: Node) => (isEndedNode(node) ? marksOf(null, null) : undefined);

/** A merge patch of labels that removes those that the host gave its Node. */
export function withoutHostLabels({ metadata }: Pick<Node, 'metadata'>): Record<string, null> {
  const keys = metadata.annotations?.[NAMES.hostLabelsAnnotation]?.split(',').filter(Boolean) ?? [];
  return Object.fromEntries(keys.map((key) => [key, null]));
}

/** It lends nothing, so no scheduler finds room there. */
export const emptyTemplateOf = ({ metadata, status }: Node): NodeTemplate => ({
  resources: {},
  labels: {},
  architecture: status?.nodeInfo?.architecture ?? '',
  simulated: metadata.labels?.[NAMES.simulatedLabel] === 'true',
});

const marksOf = (ended: string | null, time: string | null) => ({
  metadata: { labels: { [NAMES.endedLabel]: ended }, annotations: { [NAMES.endedAtAnnotation]: time } },
});

function endedAtOf(node: Node | undefined): number | undefined {
  const time = isEndedNode(node) ? node?.metadata.annotations?.[NAMES.endedAtAnnotation] : undefined;
  return Date.parse(time ?? '') || undefined;
}
