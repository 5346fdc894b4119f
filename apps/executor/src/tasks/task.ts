import { podOfTask, TaskReport, WantedLaunch } from '@tender/contracts';
import { z } from 'zod';

/** All that the host remembers of a task. It is written to disk, so it holds nothing of the pod's body. */
export const Task = TaskReport.extend({
  requests: WantedLaunch.shape.requests,
  ports: WantedLaunch.shape.ports,
  acceptedAt: z.number(),
  /** Which list of the latest set names it. With `neither`, it is forgotten once it has ended. */
  listed: z.enum(['launches', 'pods', 'neither']),
  wantedHash: z.string().optional(),
  /** The hash of the last body that the runtime took, or that was found invalid. */
  settledHash: z.string().optional(),
  /** Saved before the first `put`, so that its resources and devices stay reserved after a crash. */
  placedAt: z.number().optional(),
  /** The runtime has confirmed that it has the pod. From then on, a pod that it does not list has vanished. */
  put: z.boolean().optional(),
  /** CDI names, by resource. */
  devices: z.record(z.string(), z.array(z.string())).optional(),
  graceSeconds: z.number().optional(),
  stopBy: z.number().optional(),
  /** It ends as Failed, whatever its containers exit with. */
  doomed: z.boolean().optional(),
});
export type Task = z.infer<typeof Task>;
export type Fault = NonNullable<Task['fault']>;

export const uidOf = ({ id }: { id: string }) => podOfTask(id).uid;

/** Whether it counts against the loan when another launch asks for room. */
export const isLive = ({ state }: Task) => state === 'accepted' || state === 'running';

export const isOver = ({ state }: Task) => state === 'ended' || state === 'refused';

export function reportOf(task: Task): TaskReport {
  const { id, namespace, name, state, status, fault, ports, disrupted, spans } = task;
  return { id, namespace, name, state, status, fault, ports, disrupted, spans };
}
