import { MAX_FINISHED_A_HOST, type WantedPod, type WantedSet } from '@tender/contracts';
import { hasEnded, type Pod } from '@tender/kube-model';
import { isEndedNode } from '../nodes/ended-node.js';
import { ownershipOf } from '../pods/task-ownership.js';
import { addressProblemOf } from './addresses.js';
import type { Host } from './host.js';
import { unusableReasonOf } from './unusable-reason.js';

/** The API server takes any 64-bit number, and one that a host cannot read would spoil its whole set. */
const MAX_GRACE_SECONDS = 2 ** 31 - 1;

/** Finished pods beyond the usual number that a host holds until their logs are fetched. With the rest they fit a set. */
const MAX_AWAITED = 2 * MAX_FINISHED_A_HOST;

/** The host's wanted set, without its number. Only for a host that has reported. */
export function wantedOf(
  host: Host,
  hashOf: (uid: string) => string | undefined,
  awaitsLogs: (pod: Pod) => boolean = () => false,
): Omit<WantedSet, 'number'> {
  const active: WantedPod[] = [];
  const finished: WantedPod[] = [];
  const awaited = new Set<string>();
  for (const pod of host.pods.values()) {
    const ownership = ownershipOf(host, pod);
    if (ownership.kind === 'foreign' || !ownership.task) continue;
    const { id, state } = ownership.task;
    // A finalizer may hold the object for ever, but what a deleted pod left on the host must go.
    if (pod.metadata.deletionTimestamp && hasEnded(pod) && state === 'ended') continue;
    if (awaitsLogs(pod)) awaited.add(id);
    // If its task still runs, the pod was failed while the host was away, and has been replaced.
    if (hasEnded(pod)) finished.push({ id, stopWithin: 0 });
    else active.push({ id, hash: hashOf(pod.metadata.uid), stopWithin: graceOf(pod) });
  }
  const overdue = finished.slice(0, -MAX_FINISHED_A_HOST).filter(({ id }) => awaited.has(id));
  return {
    agent: host.agent,
    launches: Array.from(host.launches.values(), ({ wanted }) => wanted),
    pods: [...active, ...overdue.slice(-MAX_AWAITED), ...finished.slice(-MAX_FINISHED_A_HOST)],
    wantsLogs: awaited.size > 0 || undefined,
    released: (awaited.size === 0 && isReleased(host)) || undefined,
    complaint: unusableReasonOf(host) ?? addressComplaintOf(host),
  };
}

/** Whether every pod that was launched there has its final status. */
export function allPodsEnded(host: Host): boolean {
  return host.pods.values().every((pod) => hasEnded(pod) || ownershipOf(host, pod).kind === 'foreign');
}

function addressComplaintOf(host: Host): string | undefined {
  const problem = addressProblemOf(host);
  return problem && `the host is used, but its address is not published: ${problem}`;
}

function isReleased(host: Host): boolean {
  const awaitsNode = host.object && host.source.isLeaving(host) && !isEndedNode(host.object);
  return host.report?.state === 'gone' && !awaitsNode && allPodsEnded(host);
}

function graceOf({ metadata }: Pod): number | undefined {
  return metadata.deletionTimestamp
    ? Math.min(Math.max(metadata.deletionGracePeriodSeconds ?? 0, 0), MAX_GRACE_SECONDS)
    : undefined;
}
