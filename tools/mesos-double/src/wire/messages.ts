// The parts of mesos.proto that the double models. Any other field counts as unknown.
import {
  boolean,
  bytes,
  double,
  integer,
  maybe,
  maybeOneOf,
  message,
  oneOf,
  opaque,
  repeated,
  string,
  uuid,
  withDefault,
  type Read,
} from './proto.js';

export const Id = message({ value: string });
const Nanoseconds = message({ nanoseconds: integer });
const Labels = message({ labels: repeated(message({ key: string, value: maybe(string) })) });
export const KillPolicy = message({ grace_period: maybe(Nanoseconds) });
export type KillPolicy = Read<typeof KillPolicy>;

const Reservation = message({
  type: maybeOneOf('STATIC', 'DYNAMIC'),
  role: maybe(string),
  principal: maybe(string),
  labels: maybe(Labels),
});

const Resource = message({
  name: string,
  type: oneOf('SCALAR', 'RANGES', 'SET', 'TEXT'),
  scalar: maybe(message({ value: double })),
  ranges: maybe(message({ range: repeated(message({ begin: integer, end: integer })) })),
  role: maybe(string),
  allocation_info: maybe(message({ role: maybe(string) })),
  reservation: maybe(Reservation),
  reservations: repeated(Reservation),
});
export type Resource = Read<typeof Resource>;

const Uri = message({
  value: string,
  executable: maybe(boolean),
  extract: withDefault(boolean, true),
  cache: maybe(boolean),
  output_file: maybe(string),
});
export type Uri = Read<typeof Uri>;

const CommandInfo = message({
  value: maybe(string),
  shell: withDefault(boolean, true),
  arguments: repeated(string),
  user: maybe(string),
  environment: maybe(
    message({
      variables: repeated(message({ name: string, type: maybeOneOf('VALUE'), value: maybe(string) })),
    }),
  ),
  uris: repeated(Uri),
});
export type CommandInfo = Read<typeof CommandInfo>;

const ExecutorInfo = message({
  executor_id: Id,
  type: maybeOneOf('UNKNOWN', 'DEFAULT', 'CUSTOM'),
  framework_id: maybe(Id),
  name: maybe(string),
  source: maybe(string),
  command: maybe(CommandInfo),
  resources: repeated(Resource),
  data: maybe(bytes),
  container: maybe(opaque),
  discovery: maybe(opaque),
  labels: maybe(Labels),
  shutdown_grace_period: maybe(Nanoseconds),
});
export type ExecutorInfo = Read<typeof ExecutorInfo>;

export const TaskInfo = message({
  name: string,
  task_id: Id,
  agent_id: Id,
  resources: repeated(Resource),
  executor: maybe(ExecutorInfo),
  command: maybe(CommandInfo),
  data: maybe(bytes),
  labels: maybe(Labels),
  kill_policy: maybe(KillPolicy),
});
export type TaskInfo = Read<typeof TaskInfo>;

const Capability = maybeOneOf(
  'REVOCABLE_RESOURCES',
  'TASK_KILLING_STATE',
  'GPU_RESOURCES',
  'SHARED_RESOURCES',
  'PARTITION_AWARE',
  'MULTI_ROLE',
  'RESERVATION_REFINEMENT',
  'REGION_AWARE',
);
export type Capability = NonNullable<Read<typeof Capability>>;

export const FrameworkInfo = message({
  id: maybe(Id),
  user: string,
  name: string,
  failover_timeout: withDefault(double, 0),
  checkpoint: withDefault(boolean, false),
  role: maybe(string),
  roles: repeated(string),
  hostname: maybe(string),
  principal: maybe(string),
  webui_url: maybe(string),
  capabilities: repeated(message({ type: Capability })),
  labels: maybe(Labels),
});
export type FrameworkInfo = Read<typeof FrameworkInfo>;

export const can = (framework: FrameworkInfo, capability: Capability) =>
  framework.capabilities.some(({ type }) => type === capability);

const TaskState = oneOf(
  'TASK_STAGING',
  'TASK_STARTING',
  'TASK_RUNNING',
  'TASK_KILLING',
  'TASK_FINISHED',
  'TASK_FAILED',
  'TASK_KILLED',
  'TASK_ERROR',
  'TASK_LOST',
  'TASK_DROPPED',
  'TASK_UNREACHABLE',
  'TASK_GONE',
  'TASK_GONE_BY_OPERATOR',
  'TASK_UNKNOWN',
);
export type TaskState = Read<typeof TaskState>;

const Reason = maybeOneOf(
  'REASON_AGENT_DISCONNECTED',
  'REASON_AGENT_REMOVED',
  'REASON_AGENT_REMOVED_BY_OPERATOR',
  'REASON_AGENT_REREGISTERED',
  'REASON_AGENT_RESTARTED',
  'REASON_AGENT_UNKNOWN',
  'REASON_COMMAND_EXECUTOR_FAILED',
  'REASON_CONTAINER_LAUNCH_FAILED',
  'REASON_CONTAINER_LIMITATION',
  'REASON_CONTAINER_LIMITATION_DISK',
  'REASON_CONTAINER_LIMITATION_MEMORY',
  'REASON_CONTAINER_PREEMPTED',
  'REASON_CONTAINER_UPDATE_FAILED',
  'REASON_EXECUTOR_REGISTRATION_TIMEOUT',
  'REASON_EXECUTOR_REREGISTRATION_TIMEOUT',
  'REASON_EXECUTOR_TERMINATED',
  'REASON_EXECUTOR_UNREGISTERED',
  'REASON_FRAMEWORK_REMOVED',
  'REASON_GC_ERROR',
  'REASON_INVALID_FRAMEWORKID',
  'REASON_INVALID_OFFERS',
  'REASON_IO_SWITCHBOARD_EXITED',
  'REASON_MASTER_DISCONNECTED',
  'REASON_MAX_COMPLETION_TIME_REACHED',
  'REASON_RECONCILIATION',
  'REASON_RESOURCES_UNKNOWN',
  'REASON_TASK_CHECK_STATUS_UPDATED',
  'REASON_TASK_GROUP_INVALID',
  'REASON_TASK_GROUP_UNAUTHORIZED',
  'REASON_TASK_HEALTH_CHECK_STATUS_UPDATED',
  'REASON_TASK_INVALID',
  'REASON_TASK_KILLED_DURING_LAUNCH',
  'REASON_TASK_UNAUTHORIZED',
  'REASON_TASK_UNKNOWN',
);
export type Reason = NonNullable<Read<typeof Reason>>;

export const TaskStatus = message({
  task_id: Id,
  state: TaskState,
  source: maybeOneOf('SOURCE_MASTER', 'SOURCE_AGENT', 'SOURCE_EXECUTOR'),
  reason: Reason,
  message: maybe(string),
  agent_id: maybe(Id),
  executor_id: maybe(Id),
  uuid: maybe(uuid),
  timestamp: maybe(double),
  data: maybe(bytes),
  healthy: maybe(boolean),
  labels: maybe(Labels),
  container_status: maybe(opaque),
  unreachable_time: maybe(Nanoseconds),
});
export type TaskStatus = Read<typeof TaskStatus>;

export const nanoseconds = (ms: number) => ({ nanoseconds: ms * 1e6 });
