import { randomUUID } from 'node:crypto';

import type { Resources } from './resources.js';
import { keep } from './retention.js';
import { can, type FrameworkInfo, type TaskInfo, type TaskState, type TaskStatus } from './wire/messages.js';

const LIVE: readonly TaskState[] = ['TASK_STAGING', 'TASK_STARTING', 'TASK_RUNNING', 'TASK_KILLING'];
const FINE_GRAINED: readonly TaskState[] = [
  'TASK_DROPPED',
  'TASK_UNREACHABLE',
  'TASK_GONE',
  'TASK_GONE_BY_OPERATOR',
  'TASK_UNKNOWN',
];

export const isTerminal = (state: TaskState) =>
  ![...LIVE, 'TASK_UNREACHABLE', 'TASK_UNKNOWN'].includes(state);

export const stateFor = (framework: FrameworkInfo, state: TaskState): TaskState =>
  FINE_GRAINED.includes(state) && !can(framework, 'PARTITION_AWARE') ? 'TASK_LOST' : state;

export const newUuid = () => Buffer.from(randomUUID().replaceAll('-', ''), 'hex').toString('base64');

/** The fields of a status update that the master or an agent makes itself. */
export type StatusChange = Pick<TaskStatus, 'state' | 'reason' | 'message' | 'unreachable_time'>;

export interface Update {
  readonly status: TaskStatus;
  /** How often it was written to the scheduler's stream. */
  sent: number;
  acknowledged: boolean;
}

interface TaskJournal {
  readonly tasks: Task[];
  emit(event: 'update', task: Task, status: TaskStatus): void;
}

export class Task {
  readonly id: string;
  readonly agentId: string;
  readonly executorId: string | undefined;
  readonly updates: Update[] = [];
  /** The latest that the agent knows. */
  state: TaskState = 'TASK_STAGING';
  /** The last that reached the master, which answers reconciliation with it. */
  forwardedState: TaskState = 'TASK_STAGING';
  /** The master has forgotten it, whatever the agent does. */
  disowned = false;

  constructor(
    readonly frameworkId: string,
    readonly info: TaskInfo,
    readonly resources: Resources,
    private readonly journal: TaskJournal,
  ) {
    this.id = info.task_id.value;
    this.agentId = info.agent_id.value;
    this.executorId = info.executor?.executor_id.value;
    keep(journal.tasks, this);
  }

  status(source: TaskStatus['source'], change: StatusChange): TaskStatus {
    const { task_id, agent_id, executor } = this.info;
    return {
      task_id,
      agent_id,
      executor_id: executor?.executor_id,
      source,
      timestamp: Date.now() / 1000,
      ...change,
    };
  }

  record(status: TaskStatus): Update {
    const update = { status, sent: 0, acknowledged: false };
    keep(this.updates, update);
    this.journal.emit('update', this, status);
    return update;
  }
}
