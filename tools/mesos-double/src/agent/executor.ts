import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Instant } from '@tender/time';
import type { Resources } from '../resources.js';
import type { Task, StatusChange } from '../task.js';
import type { Cancel } from '../timers.js';
import type { EventStream, MesosEvent } from '../wire/event-stream.js';
import type { CommandInfo, ExecutorInfo, FrameworkInfo } from '../wire/messages.js';
import type { World } from '../world.js';
import { Container } from './container.js';

const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export interface ExecutorSpec {
  readonly frameworkId: string;
  readonly framework: FrameworkInfo;
  readonly info: ExecutorInfo & { readonly command: CommandInfo };
  /** The role to which its resources were offered. */
  readonly role: string;
  readonly resources: Resources;
}

/** One run of an executor. */
export class Executor {
  readonly id: string;
  readonly containerId = randomUUID();
  readonly token = randomUUID();
  readonly container: Container;
  /** `registering` also after the agent's restart. */
  state: 'registering' | 'running' | 'exiting' | 'ended' = 'registering';
  subscriptions = 0;
  stream?: EventStream;
  /** Tasks that wait for it to subscribe. */
  readonly queued = new Set<Task>();
  everGivenTask = false;
  /** What becomes of its live tasks, if the agent destroyed it for a reason. */
  taskEnd?: StatusChange;
  end?: { readonly waitStatus: number; readonly at: Instant };
  private readonly graceMs: number;
  private cancelRegistration: Cancel;

  constructor(
    private readonly world: World,
    readonly spec: ExecutorSpec,
    agentEnvironment: Readonly<Record<string, string>>,
  ) {
    const { times, timers, options } = world;
    const { executor_id, command, shutdown_grace_period: grace } = spec.info;
    this.id = executor_id.value;
    this.graceMs = grace ? grace.nanoseconds / 1e6 : times.executorShutdownGraceMs;
    const sandbox = join(world.folder, this.containerId);
    this.container = new Container(sandbox, command, {
      PATH: DEFAULT_PATH,
      ...options.executorEnvironment,
      ...agentEnvironment,
      MESOS_FRAMEWORK_ID: spec.frameworkId,
      MESOS_EXECUTOR_ID: this.id,
      MESOS_SANDBOX: sandbox,
      MESOS_CHECKPOINT: spec.framework.checkpoint ? '1' : '0',
      MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD: duration(this.graceMs),
      ...(spec.framework.checkpoint && {
        MESOS_RECOVERY_TIMEOUT: duration(times.executorRecoveryTimeoutMs),
        MESOS_SUBSCRIPTION_BACKOFF_MAX: duration(times.executorBackoffMaxMs),
      }),
      ...(options.executorTokens && { MESOS_EXECUTOR_AUTHENTICATION_TOKEN: this.token }),
      ...Object.fromEntries(command.environment?.variables.map(({ name, value }) => [name, value]) ?? []),
    });
    this.cancelRegistration = timers.after(times.executorRegistrationMs, () =>
      this.destroy({
        state: 'TASK_FAILED',
        reason: 'REASON_EXECUTOR_REGISTRATION_TIMEOUT',
        message: 'Executor did not register in time',
      }),
    );
  }

  get isWanted(): boolean {
    return this.state === 'registering' || this.state === 'running';
  }

  attach(stream: EventStream): void {
    this.cancelRegistration();
    this.stream?.end();
    this.stream = stream;
    this.state = 'running';
    this.subscriptions++;
    const { timers, times } = this.world;
    const stopHeartbeats = timers.every(times.executorHeartbeatMs, () => stream.send({ type: 'HEARTBEAT' }));
    stream.onClose(() => {
      stopHeartbeats();
      if (this.stream === stream) this.stream = undefined;
    });
  }

  /** Lost if the stream is broken. */
  send(event: MesosEvent): void {
    this.stream?.send(event);
  }

  shutDown(): void {
    if (!this.isWanted) return;
    this.state = 'exiting';
    this.send({ type: 'SHUTDOWN' });
    this.world.timers.after(this.graceMs, () => this.container.destroy());
  }

  destroy(change: StatusChange): void {
    if (!this.isWanted) return;
    this.state = 'exiting';
    this.taskEnd = change;
    this.container.destroy();
  }
}

function duration(ms: number): string {
  if (ms >= 60_000 && ms % 60_000 === 0) return `${ms / 60_000}mins`;
  return ms >= 1000 ? `${ms / 1000}secs` : `${ms}ms`;
}
