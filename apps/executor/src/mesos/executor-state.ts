import type { ExecutorEnvironment, ExecutorEvent, TaskInfo } from '@tender/mesos';
import { addMs, earlier, msBetween, NEVER, type Instant } from '@tender/time';
import { faultOf } from '../tasks/status.js';
import type { Fault } from '../tasks/task.js';
import { EXECUTOR_STOPPED, MesosTasks } from './mesos-tasks.js';
import { Outbox } from './outbox.js';
import { conflictOf, lostTaskIn, readAssignment, renewalIn, type Assignment } from './task-data.js';

/** Fractions of the agent's grace period: by when pods must have stopped, and by when the executor must exit. */
const SHUTDOWN_SHARES = { pods: 0.4, exit: 0.9 };
/** When no agent sets a deadline: for the runtime to kill what is left and undo its changes. */
const CLEAN_UP_MS = 60_000;
const LAST_ACK_WAIT_MS = 2000;

export interface ExecutorStateOptions extends Pick<ExecutorEnvironment, 'recovery' | 'shutdownGraceMs'> {
  readonly idleTimeoutMs: number;
  readonly launchGraceMs: number;
  readonly stopTimeoutMs: number;
  readonly newUuid: () => string;
}

export interface Shutdown {
  readonly fault: Fault;
  /** Something went wrong, so tasks that have not started fail, and the exit code says so. */
  readonly failed: boolean;
  readonly stopPodsBy: Instant;
  readonly exitBy: Instant;
}

export interface EventContext {
  readonly now: Instant;
  readonly wallMs: number;
  readonly hasLostNats: boolean;
}

/** The executor's state machine towards its Mesos agent, without I/O or a clock. */
export class ExecutorState {
  readonly outbox: Outbox;
  readonly tasks: MesosTasks;
  /** From the first valid task. With the latest credential. Setting it starts the executor that runs the pods. */
  assignment: Assignment | undefined;
  shutdown: Shutdown | undefined;

  private unsubscribedSince: Instant | undefined;
  private lastBusyAt: Instant;
  private podsGoneAt: Instant | undefined;

  constructor(
    private readonly options: ExecutorStateOptions,
    now: Instant,
  ) {
    this.outbox = new Outbox(options.newUuid);
    this.tasks = new MesosTasks(this.outbox, options.launchGraceMs);
    this.unsubscribedSince = this.lastBusyAt = now;
  }

  get isSubscribed(): boolean {
    return this.unsubscribedSince === undefined;
  }

  /** Returns a warning if the event was refused or ignored. */
  receive(event: ExecutorEvent, context: EventContext): string | undefined {
    switch (event.type) {
      case 'SUBSCRIBED':
        this.unsubscribedSince = undefined;
        return void this.outbox.resendAll();
      case 'LAUNCH':
        return this.launch(event.launch.task, context);
      case 'KILL': {
        const grace = event.kill.kill_policy?.grace_period;
        return void this.tasks.kill(event.kill.task_id.value, {
          fault: faultOf('TaskKilled', 'the task was killed through Mesos'),
          withinMs: grace && Math.max(grace.nanoseconds / 1e6, 0),
        });
      }
      case 'MESSAGE':
        return this.onMessage(event.message.data);
      case 'ACKNOWLEDGED':
        return void this.outbox.settle(event.acknowledged.uuid);
      case 'SHUTDOWN':
        return void this.shutDown('the Mesos agent shut the executor down', context.now);
      case 'ERROR':
        return `the agent says: ${event.error.message}`;
      case 'HEARTBEAT':
        return undefined;
    }
  }

  /** The stream has ended, or could not be opened. */
  disconnected(why: string, now: Instant): void {
    this.unsubscribedSince ??= now;
    if (!this.options.recovery) this.fail(`lost the Mesos agent, and checkpointing is off: ${why}`, now);
  }

  tick(now: Instant): void {
    const { recovery, idleTimeoutMs } = this.options;
    if (this.tasks.liveCount > 0) this.lastBusyAt = now;
    this.tasks.expire(now);
    if (recovery && msBetween(this.unsubscribedSince ?? NEVER, now) >= recovery.timeoutMs)
      this.fail(`the Mesos agent has been away for ${recovery.timeoutMs / 1000} s`, now);
    if (msBetween(this.lastBusyAt, now) >= idleTimeoutMs)
      this.leave(`the executor has had no task for ${idleTimeoutMs / 1000} s`, now);
  }

  shutDown(why: string, now: Instant): void {
    const { shutdownGraceMs } = this.options;
    const { stopPodsBy, exitBy, ...cause } = this.leave(why, now);
    this.shutdown = {
      ...cause,
      stopPodsBy: earlier(stopPodsBy, addMs(now, shutdownGraceMs * SHUTDOWN_SHARES.pods)),
      exitBy: earlier(exitBy, addMs(now, shutdownGraceMs * SHUTDOWN_SHARES.exit)),
    };
  }

  fail(why: string, now: Instant): void {
    this.leave(why, now, true);
  }

  /** Begins the shutdown. Later calls keep the first reason. */
  leave(why: string, now: Instant, failed = false): Shutdown {
    if (this.shutdown) return this.shutdown;
    const stopPodsBy = addMs(now, this.options.stopTimeoutMs);
    const fault = faultOf(EXECUTOR_STOPPED, why);
    this.tasks.endAll('waiting', failed ? 'TASK_FAILED' : 'TASK_KILLED', fault);
    if (!this.assignment) this.podsGoneAt = now;
    return (this.shutdown = { fault, failed, stopPodsBy, exitBy: addMs(stopPodsBy, CLEAN_UP_MS) });
  }

  /** The executor that runs the pods has returned, and no container is left. */
  podsGone(now: Instant): void {
    const { fault } = this.leave('the executor has stopped', now);
    this.tasks.endAll('all', 'TASK_KILLED', fault);
    this.podsGoneAt = now;
  }

  mayExit(now: Instant): boolean {
    if (now >= (this.shutdown?.exitBy ?? NEVER)) return true;
    if (this.podsGoneAt === undefined) return false;
    return this.outbox.isEmpty || !this.isSubscribed || msBetween(this.podsGoneAt, now) >= LAST_ACK_WAIT_MS;
  }

  private launch(task: TaskInfo, context: EventContext): string | undefined {
    const id = task.task_id.value;
    if (this.tasks.isLive(id)) return `ignored a second launch of the task ${id}`;
    const assignment = this.launchRefusal(id, context) ?? readAssignment(task, context.wallMs);
    if (typeof assignment === 'string') return this.refuse(task, assignment);
    const conflict = this.assign(assignment);
    if (conflict) return this.refuse(task, conflict);
    this.tasks.deliver(task, assignment.limits, context.now);
    this.lastBusyAt = context.now;
    return undefined;
  }

  private refuse(task: TaskInfo, why: string): string {
    this.tasks.refuse(task, why);
    return `refused the task ${task.task_id.value}: ${why}`;
  }

  /** Returns why not, if it is another than this executor serves. */
  private assign(next: Assignment): string | undefined {
    const conflict = conflictOf(this.assignment ?? next, next);
    if (!conflict) this.assignment = next;
    return conflict;
  }

  private onMessage(data: string): string | undefined {
    const invitation = renewalIn(data);
    if (!invitation) return this.stopLost(lostTaskIn(data));
    const conflict = this.assignment && this.assign({ ...this.assignment, invitation });
    return conflict && `ignored a credential for the Node ${invitation.node} of ${invitation.schedulerName}`;
  }

  private launchRefusal(id: string, { hasLostNats }: EventContext): string | undefined {
    if (this.shutdown) return `the executor is shutting down: ${this.shutdown.fault.message}`;
    if (!this.isSubscribed) return 'the executor is not subscribed to its agent';
    if (hasLostNats) return 'the executor has lost its connection to NATS';
    return this.tasks.hasEnded(id) ? 'a task with this id has already ended here' : undefined;
  }

  private stopLost(id: string | undefined): string | undefined {
    if (id === undefined) return 'ignored a message that this executor cannot read';
    if (this.tasks.isLive(id))
      this.tasks.kill(id, { fault: faultOf('TaskLost', 'the Mesos master has given the task up as lost') });
    return undefined;
  }
}
