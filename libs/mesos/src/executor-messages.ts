import { z } from 'zod';
import { Id, KillPolicy, TaskInfo } from './objects.js';

export const ExecutorEvent = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('SUBSCRIBED'),
    subscribed: z.object({ agent_info: z.object({ hostname: z.string(), id: Id.optional() }) }),
  }),
  z.object({ type: z.literal('LAUNCH'), launch: z.object({ task: TaskInfo }) }),
  z.object({ type: z.literal('KILL'), kill: z.object({ task_id: Id, kill_policy: KillPolicy.optional() }) }),
  z.object({ type: z.literal('ACKNOWLEDGED'), acknowledged: z.object({ task_id: Id, uuid: z.string() }) }),
  z.object({ type: z.literal('MESSAGE'), message: z.object({ data: z.string() }) }),
  z.object({ type: z.literal('ERROR'), error: z.object({ message: z.string() }) }),
  z.object({ type: z.literal('SHUTDOWN') }),
  z.object({ type: z.literal('HEARTBEAT') }),
]);
export type ExecutorEvent = z.infer<typeof ExecutorEvent>;
