import { FrameworkInfo, Id, KillPolicy, TaskInfo, TaskStatus } from './messages.js';
import {
  bytes,
  double,
  Malformed,
  maybe,
  message,
  oneOf,
  repeated,
  string,
  uuid,
  type Read,
  type Reader,
} from './proto.js';

const filters = maybe(message({ refuse_seconds: maybe(double) }));
export type Filters = Read<typeof filters>;

/** Other operations exist, but are refused here rather than half modelled. */
const Operation = message({
  type: oneOf('LAUNCH'),
  id: maybe(Id),
  launch: message({ task_infos: repeated(TaskInfo) }),
});
export type Operation = Read<typeof Operation>;

const roles = maybe(message({ roles: repeated(string) }));
const inverseOffers = message({ inverse_offer_ids: repeated(Id), filters });

/** A call of one type. The body of any other type is an unknown field to it. */
const fromScheduler = <const Type extends string, Body extends Record<string, Reader<unknown>>>(
  type: Type,
  body: Body,
) => message({ type: oneOf(type), framework_id: Id, ...body });

const SCHEDULER_CALLS = {
  SUBSCRIBE: message({
    type: oneOf('SUBSCRIBE'),
    framework_id: maybe(Id),
    subscribe: message({ framework_info: FrameworkInfo, suppressed_roles: repeated(string) }),
  }),
  ACCEPT: fromScheduler('ACCEPT', {
    accept: message({ offer_ids: repeated(Id), operations: repeated(Operation), filters }),
  }),
  DECLINE: fromScheduler('DECLINE', { decline: message({ offer_ids: repeated(Id), filters }) }),
  SUPPRESS: fromScheduler('SUPPRESS', { suppress: roles }),
  REVIVE: fromScheduler('REVIVE', { revive: roles }),
  KILL: fromScheduler('KILL', {
    kill: message({ task_id: Id, agent_id: maybe(Id), kill_policy: maybe(KillPolicy) }),
  }),
  ACKNOWLEDGE: fromScheduler('ACKNOWLEDGE', { acknowledge: message({ agent_id: Id, task_id: Id, uuid }) }),
  RECONCILE: fromScheduler('RECONCILE', {
    reconcile: message({ tasks: repeated(message({ task_id: Id, agent_id: maybe(Id) })) }),
  }),
  MESSAGE: fromScheduler('MESSAGE', { message: message({ agent_id: Id, executor_id: Id, data: bytes }) }),
  SHUTDOWN: fromScheduler('SHUTDOWN', { shutdown: message({ agent_id: Id, executor_id: Id }) }),
  ACCEPT_INVERSE_OFFERS: fromScheduler('ACCEPT_INVERSE_OFFERS', { accept_inverse_offers: inverseOffers }),
  DECLINE_INVERSE_OFFERS: fromScheduler('DECLINE_INVERSE_OFFERS', { decline_inverse_offers: inverseOffers }),
  TEARDOWN: fromScheduler('TEARDOWN', {}),
};

const executor = { framework_id: Id, executor_id: Id };
const Update = message({ status: TaskStatus });

const EXECUTOR_CALLS = {
  SUBSCRIBE: message({
    type: oneOf('SUBSCRIBE'),
    ...executor,
    subscribe: message({
      unacknowledged_tasks: repeated(TaskInfo),
      unacknowledged_updates: repeated(Update),
    }),
  }),
  UPDATE: message({ type: oneOf('UPDATE'), ...executor, update: Update }),
  MESSAGE: message({ type: oneOf('MESSAGE'), ...executor, message: message({ data: bytes }) }),
  HEARTBEAT: message({ type: oneOf('HEARTBEAT'), ...executor }),
};

type SchedulerCalls = typeof SCHEDULER_CALLS;
type ExecutorCalls = typeof EXECUTOR_CALLS;
export type SchedulerCallType = keyof SchedulerCalls;
type ExecutorCallType = keyof ExecutorCalls;
export type SchedulerCall<Type extends SchedulerCallType = SchedulerCallType> = Read<SchedulerCalls[Type]>;
export type ExecutorCall<Type extends ExecutorCallType = ExecutorCallType> = Read<ExecutorCalls[Type]>;

function byType<Call>(readers: Record<string, Reader<Call>>): Reader<Call> {
  return (value, path, ignored) => {
    const type = (value as { type?: unknown } | null)?.type;
    const [, read] = Object.entries(readers).find(([name]) => name === type) ?? [];
    if (!read) throw new Malformed(`${path}.type must be one of ${Object.keys(readers).join(', ')}`);
    return read(value, String(type), ignored);
  };
}

export const readSchedulerCall = byType<SchedulerCall>(SCHEDULER_CALLS);
export const readExecutorCall = byType<ExecutorCall>(EXECUTOR_CALLS);
