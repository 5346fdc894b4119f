import { NAMES, podOfTask, readTaskRecord, type TaskRecord, type TaskReport } from '@tender/contracts';
import type { Pod } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';

/** How a pod that is bound to a lent host relates to that host's tasks. */
export type TaskOwnership =
  /** Something other than Tender bound it. It is never sent to the host. */
  | { readonly kind: 'foreign' }
  /** `task` is absent if the host has not reported yet, or does not have it. */
  | { readonly kind: 'launched'; readonly record: TaskRecord; readonly task?: TaskReport }
  /** Its annotations were edited. Its task, if one can be found, is left running. */
  | { readonly kind: 'damaged'; readonly damage: string; readonly task?: TaskReport };

const records = new WeakMap<Pod, ReturnType<typeof readTaskRecord>>();
const tasksByPod = new WeakMap<Host['tasks'], Map<string, TaskReport[]>>();

export function ownershipOf(host: Host, pod: Pod): TaskOwnership {
  const { uid, annotations } = pod.metadata;
  if (!records.has(pod)) records.set(pod, readTaskRecord(uid, annotations));
  const record = records.get(pod);
  const whole = record && 'taskId' in record ? record : undefined;
  const task = whole && host.tasks.get(whole.taskId);
  if (task) return { kind: 'launched', record: whole, task };

  // A task that is only accepted may be that of a Binding which lost a race.
  const started = tasksOfPod(host, uid).find(({ state }) => state !== 'accepted' && state !== 'refused');
  const named = host.tasks.get(annotations?.[NAMES.taskAnnotation] ?? '');
  const own = named && podOfTask(named.id).uid === uid ? named : started;
  if (record && 'damage' in record) return { kind: 'damaged', damage: record.damage, task: own };
  if (whole)
    return started?.state === 'running'
      ? { kind: 'damaged', damage: 'they name another task', task: started }
      : { kind: 'launched', record: whole };
  return started ? { kind: 'damaged', damage: 'they are missing', task: started } : { kind: 'foreign' };
}

/** A Node that is lent every night gathers thousands of finished pods, and each is looked up in each report. */
function tasksOfPod({ tasks }: Host, uid: string): readonly TaskReport[] {
  const byPod = tasksByPod.get(tasks) ?? Map.groupBy(tasks.values(), ({ id }) => podOfTask(id).uid);
  tasksByPod.set(tasks, byPod);
  return byPod.get(uid) ?? [];
}

/** The pod's own task, as far as it is known. */
export function taskIdIn(ownership: TaskOwnership): string | undefined {
  if (ownership.kind === 'foreign') return undefined;
  return ownership.kind === 'launched' ? ownership.record.taskId : ownership.task?.id;
}
