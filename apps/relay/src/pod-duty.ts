import { isDeepStrictEqual } from 'node:util';
import { TaskStatus, type TaskReport } from '@tender/contracts';
import { hasEnded, type Pod } from '@tender/kube-model';
import { hostAddressOf } from './addresses.js';
import { custodyOf, taskIdIn } from './custody.js';
import type { Host } from './host.js';
import { statusOf } from './pod-status.js';

/** What the relay owes a pod that is bound to a lent host. */
export interface Duty {
  readonly status?: NonNullable<Pod['status']>;
  /** Nothing of it runs and someone has deleted it, so the object may go. */
  readonly finishDeletion?: boolean;
  /** The status gives the pod up, on the relay's own judgement and not on its host's word. */
  readonly givesUp?: boolean;
  readonly warning?: { readonly reason: string; readonly message: string };
}

export function dutyTo(pod: Pod, host: Host, problem: string | undefined, now: number): Duty {
  const custody = custodyOf(host, pod);
  const deleting =
    pod.metadata.deletionTimestamp !== undefined && pod.metadata.deletionGracePeriodSeconds !== 0;
  // Without our Node, the name may by now be that of a real one, whose kubelet owns the pod.
  if (custody.kind === 'foreign')
    return {
      finishDeletion: deleting && !!host.object && host.contact !== 'unheard' && host.contact !== 'silent',
    };
  if (hasEnded(pod)) return { finishDeletion: deleting };

  const circumstances = {
    hostIP: hostAddressOf(host),
    problem,
    time: new Date(now).toISOString().replace(/\.\d+/, ''),
  };
  const fail = (reason: string, message: string): Duty => {
    const status = TaskStatus.safeParse(pod.status).data;
    const task = { state: 'ended', disrupted: true, fault: { reason, message }, status } as const;
    return {
      status: statusOf(pod, task, { ...circumstances, problem: undefined }),
      givesUp: true,
      warning: task.fault,
    };
  };
  const { task } = custody;
  const taskId = taskIdIn(custody);
  const end = taskId === undefined ? undefined : host.source.endOf?.(taskId);
  const reportMayCome = host.contact === 'unheard' || (host.contact === 'live' && !!task);
  if (end && !(end.witnessed && reportMayCome)) {
    if (task?.state === 'ended') return { status: statusOf(pod, task, circumstances), warning: task.fault };
    return end.succeeded
      ? { status: statusOf(pod, completed(pod), circumstances) }
      : fail(end.reason, end.message);
  }
  if (host.contact === 'lost') {
    return fail(
      'HostLost',
      `The lent host ${host.node} ${host.invitation ? 'was silent for too long' : 'no longer has a valid invitation'}.`,
    );
  }
  if (host.contact !== 'live') return {};

  const damage =
    custody.kind === 'damaged'
      ? { reason: 'DamagedTaskRecord', message: `The pod's task annotations are damaged: ${custody.damage}.` }
      : undefined;
  // One that never ran may be a copy of another pod. One that did has no task under any name.
  if (!task && damage && host.report?.state !== 'gone' && pod.status?.phase !== 'Running')
    return { warning: damage, finishDeletion: deleting };
  if (!task) return fail('TaskLost', `The lent host ${host.node} no longer has the pod's task.`);
  const warning =
    task.fault ?? damage ?? (problem ? { reason: 'FailedToResolve', message: problem } : undefined);
  if (isUneventful(task) && !problem && !pod.status?.containerStatuses && pod.status?.phase === 'Pending')
    return { warning };
  const status = statusOf(pod, task, circumstances);
  return { status: isDeepStrictEqual(status, pod.status) ? undefined : status, warning };
}

/** All that follows from a success whose details were never reported. */
function completed({ spec }: Pod): Pick<TaskReport, 'state' | 'status'> {
  const statusesOf = (containers: Pod['spec']['containers'] = []) =>
    containers.map(({ name, image = '' }) => {
      const state = { terminated: { exitCode: 0, reason: 'Completed' } };
      return { name, image, imageID: '', ready: false, restartCount: 0, state };
    });
  return {
    state: 'ended',
    status: {
      phase: 'Succeeded',
      initContainerStatuses: statusesOf(spec.initContainers),
      containerStatuses: statusesOf(spec.containers),
    },
  };
}

const isUneventful = ({ state, status, disrupted }: TaskReport) => state !== 'ended' && !status && !disrupted;
