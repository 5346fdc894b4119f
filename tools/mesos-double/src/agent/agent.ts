import { now } from '@tender/async';
import { KEPT } from '../retention.js';
import type { AgentOptions } from '../options.js';
import { reservedResourcesOf, resourcesOf, sum, type Resources } from '../resources.js';
import { isTerminal, newUuid, stateFor, type Task, type Update, type StatusChange } from '../task.js';
import { LOOPBACK, type Exchange } from '../wire/endpoint.js';
import type { FrameworkInfo, KillPolicy, TaskStatus } from '../wire/messages.js';
import { writeRanges } from '../wire/resource-format.js';
import type { World } from '../world.js';
import type { ContainerEnd } from './container.js';
import { Executor, type ExecutorSpec } from './executor.js';
import { serveFiles } from './files.js';
import { Listeners } from './listeners.js';
import { UpdateStream } from './update-stream.js';

const USUAL_RESOURCES = { cpus: 4, mem: 4096, disk: 10_240, ports: [[31_000, 32_000]] } as const;

/** An agent's messages to the master, which receives them only while the agent is registered. */
export interface Uplink {
  update(agent: Agent, frameworkId: string, update: Update, task?: Task): void;
  executorEnded(agent: Agent, executor: Executor): void;
  message(agent: Agent, executor: Executor, data: string): void;
}

interface HeldTask {
  readonly framework: FrameworkInfo;
  readonly stream: UpdateStream;
  /** A planted stray has none. */
  readonly executor?: Executor;
}

/** An agent's executors and tasks. */
export class Agent {
  readonly id: string;
  readonly hostname: string;
  readonly total: Resources;
  readonly attributes: readonly object[];
  readonly listeners: Listeners;
  /** `starting` refuses every call, and `recovering` all but SUBSCRIBE. */
  phase: 'serving' | 'down' | 'starting' | 'recovering' = 'serving';
  /** Every run, oldest first. */
  executors: Executor[] = [];
  /** A task stays until its end is acknowledged. */
  readonly tasks = new Map<Task, HeldTask>();

  constructor(
    readonly world: World,
    readonly options: AgentOptions & { readonly id: string; readonly hostname: string },
    readonly uplink: Uplink,
    serve: (agent: Agent, exchange: Exchange) => void,
  ) {
    this.id = options.id;
    this.hostname = options.hostname;
    this.total = sum(
      resourcesOf(options.resources ?? USUAL_RESOURCES),
      ...(options.reserved ?? []).map(reservedResourcesOf),
    );
    this.attributes = Object.entries(options.attributes ?? {}).map(([name, value]) => {
      if (typeof value === 'string') return { name, type: 'TEXT', text: { value } };
      if (typeof value === 'number') return { name, type: 'SCALAR', scalar: { value } };
      return { name, type: 'RANGES', ranges: writeRanges(value) };
    });
    const sandboxes = () => this.executors.map(({ container }) => container.sandbox);
    this.listeners = new Listeners(options, world.journal, {
      executor: (exchange) => serve(this, exchange),
      files: (exchange) => serveFiles(sandboxes(), exchange),
    });
  }

  liveExecutors(frameworkId?: string): Executor[] {
    return this.executors.filter(
      ({ state, spec }) => state !== 'ended' && (frameworkId ?? spec.frameworkId) === spec.frameworkId,
    );
  }

  /** The latest run, which may have ended. */
  executor(frameworkId: string, id: string): Executor | undefined {
    return this.executors.findLast(
      (executor) => executor.id === id && executor.spec.frameworkId === frameworkId,
    );
  }

  task(frameworkId: string, id: string): Task | undefined {
    return this.tasks.keys().find((task) => task.id === id && task.frameworkId === frameworkId);
  }

  tasksOf(executor: Executor): Task[] {
    return [...this.tasks].filter(([, held]) => held.executor === executor).map(([task]) => task);
  }

  hold(task: Task, framework: FrameworkInfo, executor?: Executor): void {
    const stream = new UpdateStream(this.world, (update) =>
      this.uplink.update(this, task.frameworkId, update, task),
    );
    this.tasks.set(task, { framework, stream, executor });
  }

  launch(task: Task, spec: ExecutorSpec): void {
    const { journal } = this.world;
    journal.emit('launch', this.hostname, task);
    const last = this.executor(spec.frameworkId, spec.info.executor_id.value);
    // An ended executor keeps its id taken until the ends of its tasks are acknowledged.
    if (last && !last.isWanted && (last.state === 'exiting' || this.tasksOf(last).length > 0)) {
      journal.race(`task ${task.id} was launched on the exiting executor ${last.id}`);
      this.hold(task, spec.framework);
      return this.declare(task, {
        state: 'TASK_DROPPED',
        reason: 'REASON_EXECUTOR_TERMINATED',
        message: 'Executor terminating',
      });
    }
    const executor = last?.isWanted ? last : this.start(spec);
    this.hold(task, spec.framework, executor);
    executor.queued.add(task);
    if (executor.state === 'running') this.deliver(executor);
  }

  deliver(executor: Executor): void {
    for (const task of executor.queued) {
      executor.everGivenTask = true;
      executor.send({ type: 'LAUNCH', launch: { task: task.info } });
    }
    executor.queued.clear();
  }

  kill(task: Task, policy: KillPolicy | undefined): void {
    const executor = this.tasks.get(task)?.executor;
    if (isTerminal(task.state)) return;
    if (!executor) this.declare(task, { state: 'TASK_KILLED' });
    else if (executor.queued.delete(task)) {
      this.declare(task, {
        state: 'TASK_KILLED',
        reason: 'REASON_TASK_KILLED_DURING_LAUNCH',
        message: 'Killed before delivery to the executor',
      });
      if (!executor.everGivenTask && executor.queued.size === 0) executor.shutDown();
    } else if (executor.state === 'running')
      executor.send({ type: 'KILL', kill: { task_id: task.info.task_id, kill_policy: policy } });
  }

  /** An update that the agent makes itself. */
  declare(task: Task, change: StatusChange): void {
    const held = this.tasks.get(task);
    if (!held || isTerminal(task.state)) return;
    const state = stateFor(held.framework, change.state);
    this.enqueue(task, { ...task.status('SOURCE_AGENT', { ...change, state }), uuid: newUuid() });
  }

  enqueue(task: Task, status: TaskStatus): void {
    const held = this.tasks.get(task);
    task.state = status.state;
    held?.stream.push(task.record(this.completed(status, held.executor)));
  }

  completed(status: TaskStatus, executor: Executor | undefined): TaskStatus {
    return {
      timestamp: Date.now() / 1000,
      ...status,
      agent_id: { value: this.id },
      container_status: executor && {
        container_id: { value: executor.containerId },
        network_infos: [{ ip_addresses: [{ protocol: 'IPv4', ip_address: LOOPBACK }] }],
        executor_pid: executor.container.pid,
      },
    };
  }

  /** Returns whether an update waited for this. */
  acknowledge(frameworkId: string, taskId: string, uuid: string): boolean {
    const task = this.task(frameworkId, taskId);
    const stream = task && this.tasks.get(task)?.stream;
    if (!task || !stream?.acknowledge(uuid)) return false;
    if (stream.isEmpty && isTerminal(task.state)) this.forget(task);
    return true;
  }

  resendUpdates(): void {
    for (const { stream } of this.tasks.values()) stream.send();
  }

  shutDownFramework(frameworkId: string): void {
    for (const executor of this.liveExecutors(frameworkId)) executor.shutDown();
  }

  forget(task: Task): void {
    this.tasks.get(task)?.stream.close();
    this.tasks.delete(task);
  }

  private start(spec: ExecutorSpec): Executor {
    const executor = new Executor(this.world, spec, {
      ...this.options.executorEnvironment,
      ...this.listeners.variables,
    });
    this.executors = [
      ...this.executors.filter(({ end }, index, all) => !end || all.length - index < KEPT),
      executor,
    ];
    void executor.container.ended.then((end) => this.onExecutorExit(executor, end));
    return executor;
  }

  private onExecutorExit(executor: Executor, { waitStatus, launchFailure }: ContainerEnd): void {
    executor.state = 'ended';
    executor.end = { waitStatus, at: now() };
    executor.stream?.end();
    const change: StatusChange = executor.taskEnd ?? {
      state: 'TASK_FAILED',
      ...(launchFailure === undefined
        ? { reason: 'REASON_EXECUTOR_TERMINATED', message: 'Executor terminated' }
        : {
            reason: 'REASON_CONTAINER_LAUNCH_FAILED',
            message: `Failed to launch container: ${launchFailure}`,
          }),
    };
    // The agent stores an update before it sends it, so the FAILURE event tends to come first.
    this.uplink.executorEnded(this, executor);
    for (const task of this.tasksOf(executor)) this.declare(task, change);
  }
}
