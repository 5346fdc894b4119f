import { randomUUID } from 'node:crypto';
import { crash, recover } from './agent/restart.js';
import type { Master } from './master/master.js';
import { usedResources, type Member } from './master/registry.js';
import type { Amounts } from './options.js';
import { amountsOf, minus, resourcesOf } from './resources.js';
import { Task } from './task.js';
import { viewExecutors, type ExecutorView } from './views.js';
import { nanoseconds } from './wire/messages.js';
import { writeResources } from './wire/resource-format.js';

/** Lets a test inspect and control one agent. */
export class AgentHandle {
  readonly id: string;
  readonly hostname: string;
  /** Of its port, which has the executor API and `/files`. */
  readonly url: string;

  constructor(
    private readonly master: Master,
    private readonly member: Member,
  ) {
    this.id = member.agent.id;
    this.hostname = member.agent.hostname;
    this.url = member.agent.listeners.port.url;
  }

  /** What no task or executor uses, offered or not, summed over reservations. */
  free(): Required<Amounts> {
    return amountsOf(minus(this.member.agent.total, usedResources(this.member)));
  }

  executors(): ExecutorView[] {
    return viewExecutors(this.member.agent);
  }

  /** `crash()`, a pause of `agentDownMs`, and `recover()`. */
  async restart(): Promise<void> {
    const { timers, times } = this.master.world;
    this.crash();
    await timers.wait(times.agentDownMs);
    await this.recover();
  }

  /** Closes the agent's port, and rescinds its offers. Executors run on if their framework checkpoints. */
  crash(): void {
    this.master.membership.disconnect(this.member);
    crash(this.member.agent);
  }

  /** Opens the port, answers 503 for a while, destroys executors that do not subscribe in time, and re-registers. */
  async recover(): Promise<void> {
    await recover(this.member.agent);
    this.register();
  }

  /** The master reports TASK_UNREACHABLE and FAILURE. Executors run on, and their updates wait. */
  makeUnreachable(): void {
    this.member.cutOff = true;
    this.master.membership.markUnreachable(this.member);
  }

  /** Lets it re-register, after `makeUnreachable()` or `failOver({ holdAgents: true })`. */
  bringBack(): void {
    this.member.cutOff = false;
    this.register();
  }

  /** The master reports TASK_GONE_BY_OPERATOR and FAILURE. Executors get SHUTDOWN once the agent can be reached. */
  markGone(): void {
    this.master.membership.markGone(this.member);
  }

  /** Signals the process group of each live executor. */
  killExecutor({ signal = 'SIGKILL' }: { signal?: NodeJS.Signals } = {}): void {
    const executors = this.member.agent.liveExecutors();
    if (executors.length === 0) throw new Error(`${this.hostname} has no live executor`);
    for (const { container } of executors) container.signal(signal);
  }

  /** Rescinds its offers. Later ones carry the window, and frameworks that use the agent get inverse offers. */
  scheduleMaintenance({ start, durationMs }: { start: Date; durationMs?: number }): void {
    const duration = durationMs === undefined ? undefined : nanoseconds(durationMs);
    this.member.unavailability = { start: nanoseconds(start.getTime()), duration };
    this.master.allocator.reconsider(this.member);
  }

  cancelMaintenance(): void {
    this.member.unavailability = undefined;
    this.master.allocator.reconsider(this.member);
  }

  /**
   * Gives the latest framework a running task that it never launched, and returns its id. It has no process, and
   * only implicit reconciliation finds it. A KILL ends it. The agent's offers are rescinded to make room.
   */
  plantStray(): string {
    const { agent } = this.member;
    const framework = [...this.master.registry.frameworks.values()].at(-1);
    if (!framework) throw new Error('no framework has subscribed');
    const id = `stray-${randomUUID()}`;
    const pools = resourcesOf({ cpus: 0.1, mem: 32 });
    const info = {
      name: id,
      task_id: { value: id },
      agent_id: { value: agent.id },
      resources: writeResources(pools, framework.info, framework.roles[0] ?? '*'),
    };
    const task = new Task(framework.id, info, pools, agent.world.journal);
    this.master.allocator.rescindAll(this.member);
    agent.hold(task, framework.info);
    task.state = task.forwardedState = 'TASK_RUNNING';
    task.record(task.status('SOURCE_AGENT', { state: 'TASK_RUNNING' }));
    return id;
  }

  private register(): void {
    if (this.master.leader) this.master.membership.reregister(this.member);
  }
}
