import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { AgentHandle } from './agent-handle.js';
import { Agent } from './agent/agent.js';
import type { Container } from './agent/container.js';
import { serveExecutor } from './agent/executor-api.js';
import { Journal, type Timed } from './journal.js';
import { Master } from './master/master.js';
import { ownedTasks } from './master/registry.js';
import { SCHEDULER_PATH, serveScheduler } from './master/scheduler-api.js';
import { MESOS_TIMES, type AgentOptions, type DoubleOptions } from './options.js';
import { Timers } from './timers.js';
import {
  viewExecutors,
  viewFramework,
  viewOffer,
  viewTask,
  type ExecutorView,
  type FrameworkView,
  type OfferView,
  type TaskView,
} from './views.js';
import type { SchedulerCall, SchedulerCallType } from './wire/calls.js';
import { Endpoint } from './wire/endpoint.js';
import type { EventStream, MesosEvent } from './wire/event-stream.js';
import type { TaskState } from './wire/messages.js';

/**
 * A strict stand-in for a Mesos cluster: masters and agents that speak the v1 HTTP APIs on loopback, and run
 * executors as plain processes.
 *
 *     const mesos = await MesosDouble.start({ times: TEST_TIMES });
 *     const agent = await mesos.addAgent({ attributes: { rack: 'r1' } });
 *     // Point a framework at mesos.url. In the end:
 *     expect(mesos.violations).toEqual([]);
 *     await mesos.stop();
 */
export class MesosDouble {
  /** What Mesos would have rejected or silently ignored. Empty it with `splice(0)` after a deliberate fault. */
  readonly violations: string[];
  /** Calls that failed although the framework was right, such as accepting an offer that was just rescinded. */
  readonly races: string[];
  /** For following events as they happen. */
  readonly journal = new Journal();
  private readonly master: Master;
  private readonly endpoints: Endpoint[];
  private leaderIndex = 0;
  private agentsAdded = 0;

  static async start(options: DoubleOptions = {}): Promise<MesosDouble> {
    const double = new MesosDouble(options);
    try {
      for (const endpoint of double.endpoints) await endpoint.open();
    } catch (error) {
      await double.stop();
      throw error;
    }
    double.master.leader = double.endpoint(0).address;
    return double;
  }

  private constructor(options: DoubleOptions) {
    const { journal } = this;
    this.violations = journal.violations;
    this.races = journal.races;
    const folder = resolve(options.folder ?? mkdtempSync(join(tmpdir(), 'mesos-double-')));
    this.master = new Master({
      options,
      folder,
      journal,
      times: { ...MESOS_TIMES, ...options.times },
      timers: new Timers(),
    });
    this.endpoints = Array.from(
      { length: options.masters ?? 1 },
      (_, index) =>
        new Endpoint(
          (path) =>
            path === SCHEDULER_PATH ? (exchange) => serveScheduler(this.master, exchange) : undefined,
          journal,
          { port: index === 0 ? options.port : 0, tls: options.tls },
        ),
    );
    process.once('exit', this.destroyContainers);
  }

  /** Of the first master, which leads at the start: `http://127.0.0.1:PORT`. */
  get url(): string {
    return this.endpoint(0).url;
  }

  /** Of every master. */
  get urls(): string[] {
    return this.endpoints.map(({ url }) => url);
  }

  async addAgent(options: AgentOptions = {}): Promise<AgentHandle> {
    const { world, membership, id } = this.master;
    const number = ++this.agentsAdded;
    const agent = new Agent(
      world,
      { id: `${id}-S${number}`, hostname: `agent-${number}`, ...options },
      membership,
      serveExecutor,
    );
    await agent.listeners.open();
    return new AgentHandle(this.master, membership.admit(agent));
  }

  /** Closes every port, and ends every process that it started. */
  async stop(): Promise<void> {
    const { world } = this.master;
    world.timers.stop();
    for (const endpoint of this.endpoints) endpoint.close();
    for (const { listeners } of this.agents()) listeners.remove();
    await Promise.all(this.destroyContainers().map(({ ended }) => ended));
    process.off('exit', this.destroyContainers);
    if (!world.options.folder) rmSync(world.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  // Views

  /** The well-formed calls that reached the leader, in order, with those that `loseCalls` took. */
  calls<Type extends SchedulerCallType>(type?: Type): Timed<SchedulerCall<Type>>[] {
    return ofType(this.journal.calls, type) as Timed<SchedulerCall<Type>>[];
  }

  /** The events written to subscribed schedulers, but for HEARTBEAT and ERROR. */
  events(type?: string): Timed<MesosEvent>[] {
    return ofType(this.journal.events, type);
  }

  /** Every task that an ACCEPT named, even if it was refused or dropped, and every planted stray. */
  tasks(): TaskView[] {
    return this.journal.tasks.map(viewTask);
  }

  executors(): ExecutorView[] {
    return this.agents().flatMap(viewExecutors);
  }

  /** The offers that frameworks hold. */
  offers(): OfferView[] {
    return [...this.master.allocator.offers.held.values()].map(viewOffer);
  }

  /** Every framework that ever subscribed, with its suppressed roles. */
  frameworks(): FrameworkView[] {
    return [...this.master.registry.frameworks.values()].map(viewFramework);
  }

  // Controls. Those of one agent are on its handle.

  /** Breaks the streams and voids the offers. Every master answers 503 until `failOver()`. */
  loseLeader(): void {
    this.master.stepDown();
  }

  /**
   * The next master leads, which is the same one if there is only one. With `holdAgents`, agents re-register only
   * at `bringBack()`, and until then reconciliation says nothing of their tasks.
   */
  failOver({ holdAgents = false } = {}): void {
    this.master.stepDown();
    if (holdAgents) for (const member of this.master.registry.members.values()) member.cutOff = true;
    this.leaderIndex = (this.leaderIndex + 1) % this.endpoints.length;
    this.master.elect(this.endpoint(this.leaderIndex).address);
  }

  /** Rescinds the offers of the next ACCEPT just before it is handled, so that its tasks are dropped. */
  rescindBeforeNextAccept(): void {
    this.master.faults.acceptsToRescind++;
  }

  /** The next valid task never reaches its agent. It is reported as TASK_DROPPED, or, `silently`, not at all. */
  dropNextLaunch({ silently = false } = {}): void {
    this.master.faults.launchesToDrop.push({ silently });
  }

  /** Answers the next calls of this type with 202, and does nothing. A count of 0 ends that. */
  loseCalls(
    type: Exclude<SchedulerCallType, 'SUBSCRIBE'>,
    count = 1,
    only: (call: SchedulerCall) => boolean = () => true,
  ): void {
    this.master.faults.callsToLose.set(type, { count, only });
  }

  /** The open streams carry nothing more, not even heartbeats. New subscriptions are served. */
  goSilent(): void {
    for (const stream of this.streams()) stream.silent = true;
  }

  /** Cuts the schedulers' connections. */
  breakStream(): void {
    for (const stream of this.streams()) stream.break();
  }

  /** Writes these bytes between two records. */
  sendRaw(bytes: string | Uint8Array): void {
    for (const stream of this.streams()) stream.sendRaw(Buffer.from(bytes));
  }

  /**
   * The master reports the task in this state and forgets it, while its executor runs on. A KILL no longer reaches
   * it, but a MESSAGE does, and its updates are still forwarded.
   */
  loseTask(taskId: string, state: TaskState = 'TASK_LOST'): void {
    const { members, frameworks } = this.master.registry;
    const task = [...members.values()].flatMap(ownedTasks).find(({ id }) => id === taskId);
    if (!task) throw new Error(`no agent has task ${taskId}`);
    task.disowned = true;
    frameworks
      .get(task.frameworkId)
      ?.declare(task, { state, reason: 'REASON_TASK_UNKNOWN', message: 'Task is unknown to the agent' });
  }

  private streams(): EventStream[] {
    const streams = this.master.registry.subscribed().flatMap(({ connection }) => connection?.stream ?? []);
    if (streams.length === 0) throw new Error('no framework is subscribed');
    return streams;
  }

  private endpoint(index: number): Endpoint {
    const endpoint = this.endpoints[index];
    if (!endpoint) throw new Error(`there is no master ${index}`);
    return endpoint;
  }

  private agents(): Agent[] {
    return [...this.master.registry.members.values()].map(({ agent }) => agent);
  }

  private readonly destroyContainers = (): Container[] => {
    const containers = this.agents().flatMap((agent) =>
      agent.liveExecutors().map(({ container }) => container),
    );
    for (const container of containers) container.destroy();
    return containers;
  };
}

const ofType = <T extends { type: string }>(records: T[], type: string | undefined) =>
  records.filter((record) => (type ?? record.type) === record.type);
