import type { Amounts } from '@tender/contracts';
import type { TaskInfo, TaskState } from '@tender/mesos';
import { msBetween, type Instant } from '@tender/time';
import type { Grants, Revocation } from '../tasks/grants.js';
import { faultOf } from '../tasks/status.js';
import { isOver, type Fault, type Task } from '../tasks/task.js';
import type { Outbox } from './outbox.js';

/** Forgetting an ended task is safe: it then counts as never delivered, and so still cannot run. */
const MAX_ENDED = 10_000;

export const EXECUTOR_STOPPED = 'ExecutorStopped';

interface Delivered {
  readonly at: Instant;
  readonly limits: Amounts;
  /** The task table has it, and decides how it ends. */
  taken?: boolean;
  running?: boolean;
  revocation?: Revocation;
}

/** The tasks as Mesos knows them. It grants them to the task table, and turns the table's changes into updates. */
export class MesosTasks implements Grants {
  allocatedDevices: Grants['allocatedDevices'];
  private readonly live = new Map<string, Delivered>();
  private readonly ended = new Map<string, Revocation>();

  constructor(
    private readonly outbox: Outbox,
    private readonly launchGraceMs: number,
  ) {}

  get liveCount(): number {
    return this.live.size;
  }

  isLive(id: string): boolean {
    return this.live.has(id);
  }

  hasEnded(id: string): boolean {
    return this.ended.has(id);
  }

  take(id: string): boolean {
    const task = this.live.get(id);
    // One that the table took and then dropped is about to be reported as killed.
    if (!task || task.taken) return this.ended.has(id);
    return (task.taken = true);
  }

  revocationOf(id: string): Revocation | undefined {
    return this.live.get(id)?.revocation ?? this.ended.get(id);
  }

  limitsOf(id: string): Amounts {
    return this.live.get(id)?.limits ?? {};
  }

  deliver(info: TaskInfo, limits: Amounts, now: Instant): void {
    this.outbox.hold(info);
    this.live.set(info.task_id.value, { at: now, limits });
    this.outbox.add(info.task_id.value, 'TASK_STARTING');
  }

  refuse(info: TaskInfo, why: string): void {
    this.outbox.hold(info);
    this.end(info.task_id.value, 'TASK_FAILED', faultOf('LaunchRefused', why));
  }

  kill(id: string, revocation: Revocation): void {
    const task = this.live.get(id);
    if (task?.taken) {
      const { fault, withinMs: before = Infinity } = task.revocation ?? revocation;
      const withinMs = Math.min(before, revocation.withinMs ?? Infinity);
      task.revocation = { fault, withinMs: Number.isFinite(withinMs) ? withinMs : undefined };
    } else if (task) this.end(id, 'TASK_KILLED', revocation.fault);
    else if (!this.ended.has(id)) {
      this.outbox.add(id, 'TASK_KILLED', 'the executor does not have this task', { expectsAck: false });
      this.remember(id, revocation.fault);
    }
  }

  /** `tasks` must be the table's as they are now: a taken one that is absent counts as dropped. */
  observe(tasks: readonly Task[]): void {
    const byId = new Map(tasks.map((task) => [task.id, task]));
    for (const [id, delivered] of this.live) {
      if (!delivered.taken) continue;
      const task = byId.get(id);
      if (!task) this.end(id, 'TASK_KILLED', faultOf('NotWanted', 'the pod is no longer wanted'));
      else if (isOver(task)) this.end(id, endOf(task, delivered), publicEndOf(task, delivered));
      else if (task.status?.phase === 'Running' && !delivered.running) {
        delivered.running = true;
        this.outbox.add(id, 'TASK_RUNNING');
      }
    }
  }

  expire(now: Instant): void {
    const why = `the pod was not asked for over NATS within ${this.launchGraceMs / 1000} s`;
    for (const [id, { taken, at }] of this.live)
      if (!taken && msBetween(at, now) >= this.launchGraceMs)
        this.end(id, 'TASK_FAILED', faultOf('LaunchTimedOut', why));
  }

  /** Ends those that the table has not taken, or all once no container is left. */
  endAll(which: 'waiting' | 'all', state: TaskState, fault: Fault): void {
    for (const [id, { taken }] of this.live) if (which === 'all' || !taken) this.end(id, state, fault);
  }

  private end(id: string, state: TaskState, fault: Fault): void {
    this.live.delete(id);
    this.outbox.add(id, state, fault.message);
    this.remember(id, fault);
  }

  private remember(id: string, fault: Fault): void {
    this.ended.set(id, { fault });
    const [oldest] = this.ended.keys();
    if (oldest !== undefined && this.ended.size > MAX_ENDED) this.ended.delete(oldest);
  }
}

function endOf({ stopBy, doomed, fault, status }: Task, { revocation }: Delivered): TaskState {
  if (stopBy === undefined) return status?.phase === 'Succeeded' ? 'TASK_FINISHED' : 'TASK_FAILED';
  // The table also stops a pod that is at fault, such as an invalid one.
  return !doomed || revocation || fault?.reason === EXECUTOR_STOPPED ? 'TASK_KILLED' : 'TASK_FAILED';
}

/** Mesos shows a message to all its users, so it quotes nothing that a container wrote or that a pod's spec has. */
function publicEndOf({ state, status, stopBy, fault }: Task, { revocation }: Delivered): Fault {
  if (!fault)
    return faultOf(
      'TaskEnded',
      stopBy === undefined ? `the pod ended as ${status?.phase}` : 'the pod was stopped',
    );
  const isAboutHost =
    state === 'refused' || [EXECUTOR_STOPPED, revocation?.fault.reason].includes(fault.reason);
  return isAboutHost ? fault : faultOf(fault.reason, `the pod failed with the reason ${fault.reason}`);
}
