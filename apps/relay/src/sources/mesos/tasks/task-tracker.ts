import type { MesosStatus, SchedulerCall } from '@tender/mesos';
import { backoffMs, addMs, type Instant } from '@tender/time';
import type { TaskEnd } from '../../source.js';
import { taskEndOf } from './task-end.js';

/** An ACCEPT can be lost like any call. */
const FIRST_UPDATE_MS = 5000;
/** A pod's end often arrives on NATS just before its task's does. */
const KILL_DELAY_MS = 1000;
const RETRY_BACKOFF = { firstMs: 1000, maxMs: 60_000 };
const MAX_TASKS_A_CALL = 1000;

/** When to repeat an unanswered call, with backoff. */
class RetrySchedule {
  private attempts = 0;

  constructor(private dueAt: Instant) {}

  isDue(now: Instant): boolean {
    if (now < this.dueAt) return false;
    this.dueAt = addMs(now, backoffMs(++this.attempts, RETRY_BACKOFF));
    return true;
  }
}

export interface Task {
  readonly id: string;
  agentId?: string;
  /** It may be killed once it is unwanted: this relay has seen its launch or pod, or has proved that it has no pod. */
  killable: boolean;
  end?: TaskEnd;
  unreachable?: boolean;
  /** The acknowledgement of its end, which waits until the pod shows it. */
  acknowledgement?: SchedulerCall;
  reconcileRetry?: RetrySchedule;
  killRetry?: RetrySchedule;
  pendingMessage?: { readonly call: SchedulerCall; readonly retry: RetrySchedule };
}

/** The framework's tasks as Mesos reports them, and the calls that are due for them. No clock, no I/O. */
export class TaskTracker {
  private readonly tasks = new Map<string, Task>();

  constructor(private readonly send: (call: SchedulerCall) => void) {}

  get size(): number {
    return this.tasks.size;
  }

  endOf(id: string): TaskEnd | undefined {
    return this.tasks.get(id)?.end;
  }

  launched(id: string, agentId: string, now: Instant): void {
    this.tasks.set(id, {
      id,
      agentId,
      killable: true,
      reconcileRetry: new RetrySchedule(addMs(now, FIRST_UPDATE_MS)),
    });
  }

  /** Ends a task that was never sent to Mesos. */
  abandon(id: string, agentId: string, message: string): void {
    const end = { succeeded: false, reason: 'TaskLost', message, seenByExecutor: false };
    this.tasks.set(id, { id, agentId, killable: true, end });
  }

  /** A bound pod names this task. */
  expect(id: string, agentId: string, now: Instant): void {
    const task = this.tasks.get(id) ?? {
      id,
      agentId,
      killable: true,
      reconcileRetry: new RetrySchedule(now),
    };
    task.killable = true;
    this.tasks.set(id, task);
  }

  /** A message can be lost, so it is repeated until the executor answers or the pod has ended. */
  sendMessage(id: string, call: SchedulerCall, now: Instant): void {
    const task = this.tasks.get(id);
    if (task) task.pendingMessage = { call, retry: new RetrySchedule(addMs(now, KILL_DELAY_MS)) };
    this.send(call);
  }

  /** Updates may have been missed. */
  reconcileAll(now: Instant): void {
    for (const task of this.tasks.values()) task.reconcileRetry = new RetrySchedule(now);
  }

  onStatus(status: MesosStatus): Task {
    const { task_id, agent_id, uuid } = status;
    const task = this.tasks.get(task_id.value) ?? { id: task_id.value, killable: false };
    this.tasks.set(task.id, task);
    const end = taskEndOf(status);
    task.agentId = agent_id?.value ?? task.agentId;
    task.reconcileRetry = undefined;
    task.unreachable = status.state === 'TASK_UNREACHABLE';
    // The first end counts. If a lost task comes back, its pod has failed, and it is killed as an orphan.
    task.end ??= end;
    if (task.end?.mayStillRun && end?.mayStillRun === false) task.end = { ...task.end, mayStillRun: false };
    if (end?.seenByExecutor) task.pendingMessage = undefined;
    if (!uuid || !agent_id) return task;
    const acknowledgement = { type: 'ACKNOWLEDGE' as const, acknowledge: { agent_id, task_id, uuid } };
    // Any other update changes nothing here: a running pod's status comes from its executor's reports.
    if (end) task.acknowledgement = acknowledgement;
    else this.send(acknowledgement);
    return task;
  }

  /** Sends what is due. Returns the unwanted tasks that are not yet `killable`. */
  sweep(isWanted: (task: Task) => boolean, now: Instant): Task[] {
    const toReconcile: Task[] = [];
    const unknownTasks: Task[] = [];
    for (const task of this.tasks.values()) {
      if (isWanted(task)) {
        task.killable = true;
        task.killRetry = undefined;
        if (task.pendingMessage?.retry.isDue(now)) this.send(task.pendingMessage.call);
        if (!task.end && task.reconcileRetry?.isDue(now)) toReconcile.push(task);
      } else if (task.end || task.unreachable) {
        // If an unreachable one returns, the master tells of it again.
        if (task.acknowledgement) this.send(task.acknowledgement);
        this.tasks.delete(task.id);
      } else if (!task.killable) unknownTasks.push(task);
      else if ((task.killRetry ??= new RetrySchedule(addMs(now, KILL_DELAY_MS))).isDue(now))
        this.send({ type: 'KILL', kill: idsOf(task) });
    }
    while (toReconcile.length > 0)
      this.send({
        type: 'RECONCILE',
        reconcile: { tasks: toReconcile.splice(0, MAX_TASKS_A_CALL).map(idsOf) },
      });
    return unknownTasks;
  }
}

const idsOf = ({ id, agentId }: Task) => ({
  task_id: { value: id },
  agent_id: agentId === undefined ? undefined : { value: agentId },
});
