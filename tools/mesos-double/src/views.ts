// What tests see: plain snapshots, which do not change afterwards.
import type { Agent } from './agent/agent.js';
import type { Framework } from './master/framework.js';
import type { Offer } from './master/offer-tracker.js';
import type { Amounts } from './options.js';
import { amountsOf } from './resources.js';
import type { Task } from './task.js';
import type { ExecutorInfo, FrameworkInfo, TaskInfo, TaskState, TaskStatus } from './wire/messages.js';

export interface UpdateView extends TaskStatus {
  /** How often it was written to the scheduler's stream. */
  readonly sent: number;
  /** Always false without a `uuid`. */
  readonly acknowledged: boolean;
}

export interface TaskView {
  readonly id: string;
  readonly name: string;
  readonly agentId: string;
  readonly executorId: string | undefined;
  /** Of the latest update, whoever made it. TASK_STAGING before the first. */
  readonly state: TaskState;
  /** The state of each update. */
  readonly states: readonly TaskState[];
  /** Without repeats, and without the answers to reconciliation. */
  readonly updates: readonly UpdateView[];
  /** Whether every update with a `uuid` has been acknowledged. */
  readonly acknowledged: boolean;
  readonly resources: Required<Amounts>;
  readonly info: TaskInfo;
}

export function viewTask({ id, agentId, executorId, info, resources, updates }: Task): TaskView {
  const states = updates.map(({ status }) => status.state);
  return {
    id,
    name: info.name,
    agentId,
    executorId,
    state: states.at(-1) ?? 'TASK_STAGING',
    states,
    updates: updates.map(({ status, sent, acknowledged }) => ({ ...status, sent, acknowledged })),
    acknowledged: updates.every(({ status, acknowledged }) => acknowledged || !status.uuid),
    resources: amountsOf(resources),
    info,
  };
}

/** One executor id on one agent. All but `starts` is of its latest run. */
export interface ExecutorView {
  readonly id: string;
  readonly agentId: string;
  readonly starts: number;
  /** Also the id of its process group. Unknown while its URIs are fetched. */
  readonly pid: number | undefined;
  readonly running: boolean;
  /** Whether its stream is open. */
  readonly subscribed: boolean;
  readonly subscriptions: number;
  /** Once it has ended: 0, 256 for exit 1, 9 for SIGKILL, -1 if it never started. */
  readonly waitStatus: number | undefined;
  readonly sandbox: string;
  readonly info: ExecutorInfo;
  /** Reads its stdout and then its stderr. */
  readonly output: () => string;
}

export function viewExecutors(agent: Agent): ExecutorView[] {
  const runsById = Map.groupBy(agent.executors, ({ id, spec }) => `${spec.frameworkId}/${id}`);
  return [...runsById.values()].flatMap((runs) =>
    runs.slice(-1).map(({ id, container, end, stream, subscriptions, spec }) => ({
      id,
      agentId: agent.id,
      starts: runs.length,
      pid: container.pid,
      running: !end,
      subscribed: !end && stream !== undefined,
      subscriptions,
      waitStatus: end?.waitStatus,
      sandbox: container.sandbox,
      info: spec.info,
      output: () => container.output(),
    })),
  );
}

export interface OfferView {
  readonly id: string;
  readonly agentId: string;
  readonly role: string;
  readonly resources: Required<Amounts>;
}

export const viewOffer = ({ id, member, role, resources }: Offer): OfferView => ({
  id,
  agentId: member.agent.id,
  role,
  resources: amountsOf(resources),
});

export interface FrameworkView {
  readonly id: string;
  readonly info: FrameworkInfo;
  readonly subscribed: boolean;
  readonly subscriptions: number;
  /** By TEARDOWN or the failover timeout. */
  readonly removed: boolean;
  readonly suppressedRoles: readonly string[];
}

export const viewFramework = ({
  id,
  info,
  connection,
  subscriptions,
  status,
  suppressed,
}: Framework): FrameworkView => ({
  id,
  info,
  subscribed: connection !== undefined,
  subscriptions,
  removed: status === 'removed',
  suppressedRoles: [...suppressed],
});
