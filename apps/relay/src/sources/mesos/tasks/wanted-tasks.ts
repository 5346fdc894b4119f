import { NAMES, podOfTask } from '@tender/contracts';
import { hasEnded, requestSourceOf, totalRequests } from '@tender/kube-model';
import type { Host } from '../../../hosts/host.js';
import { ownershipOf, taskIdIn } from '../../../pods/task-ownership.js';

export interface WantedTask {
  readonly id: string;
  /** A bound pod names it in undamaged annotations. */
  readonly recorded: boolean;
  readonly requests: () => Iterable<[string, number | bigint]>;
}

/** The tasks of the host's launches, and those that its pods name until they end. */
export function* wantedTasksOf(host: Host): Generator<WantedTask> {
  for (const { wanted } of host.launches.values())
    yield { id: wanted.id, recorded: false, requests: () => Object.entries(wanted.requests) };
  for (const pod of host.pods.values()) {
    if (hasEnded(pod)) continue;
    const ownership = ownershipOf(host, pod);
    const id = taskIdIn(ownership) ?? pod.metadata.annotations?.[NAMES.taskAnnotation];
    const requests = () => totalRequests(requestSourceOf(pod));
    if (id) yield { id, recorded: ownership.kind === 'launched', requests };
  }
}

/** Whether the task may belong to a launch or to a pod that has not ended. If so, it must not be killed. */
export function mayWant(host: Host, taskId: string): boolean {
  const pod = host.pods.get(podOfTask(taskId).uid);
  if (!pod || hasEnded(pod)) return host.launches.has(taskId);
  const ownership = ownershipOf(host, pod);
  // Its annotations may have been edited, and then only the executor knows which task is its own.
  return taskIdIn(ownership) === taskId || (ownership.kind !== 'launched' && host.contact !== 'live');
}
