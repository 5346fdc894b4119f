import { LRUCache } from 'lru-cache';
import type { Agent, Uplink } from '../agent/agent.js';
import type { Executor } from '../agent/executor.js';
import { KEPT } from '../retention.js';
import { isTerminal, type Task, type Update, type StatusChange } from '../task.js';
import { nanoseconds } from '../wire/messages.js';
import type { World } from '../world.js';
import type { Allocator } from './allocator.js';
import type { Framework } from './framework.js';
import { ownedTasks, type Member, type Registry } from './registry.js';

const receipt = (...ids: (string | undefined)[]) => JSON.stringify(ids);

/** The master's side of agents: their registration and removal, and what they report. */
export class Membership implements Uplink {
  private readonly forwarded = new LRUCache<string, true>({ max: KEPT });

  constructor(
    private readonly world: World,
    private readonly registry: Registry,
    private readonly allocator: Allocator,
  ) {}

  admit(agent: Agent): Member {
    const member: Member = { agent, status: 'registered', cutOff: false };
    this.registry.members.set(agent.id, member);
    this.allocator.allocate();
    return member;
  }

  /** The agent's connection broke. */
  disconnect(member: Member): void {
    if (member.status !== 'registered') return;
    member.status = 'disconnected';
    this.allocator.rescindAll(member);
    for (const task of ownedTasks(member)) {
      const framework = this.registry.frameworks.get(task.frameworkId);
      if (!framework || framework.info.checkpoint) continue;
      this.declare(task, {
        state: 'TASK_LOST',
        reason: 'REASON_AGENT_DISCONNECTED',
        message: 'Agent disconnected',
      });
      member.agent.forget(task);
    }
    this.expectWithin(member, this.world.times.agentPingTimeoutMs);
  }

  /** A new leader knows only the agents' names. */
  awaitAll(): void {
    for (const member of this.registry.withStatus('registered', 'disconnected', 'awaited')) {
      member.status = 'awaited';
      this.expectWithin(member, this.world.times.agentReregistrationMs);
    }
  }

  /** Does nothing while the agent is down or cut off. */
  reregister(member: Member): void {
    const { agent, status, cutOff } = member;
    if (cutOff || agent.phase !== 'serving' || status === 'registered') return;
    if (status === 'gone') return this.shutDown(agent);
    member.cancelTimeout?.();
    member.status = 'registered';
    member.unreachableSince = undefined;
    for (const framework of this.registry.frameworks.values()) {
      if (framework.status === 'removed') agent.shutDownFramework(framework.id);
      else if (agent.liveExecutors(framework.id).length > 0) framework.status = 'known';
    }
    if (status === 'unreachable')
      for (const task of ownedTasks(member))
        this.registry.frameworks.get(task.frameworkId)?.declare(task, {
          state: task.state,
          reason: 'REASON_AGENT_REREGISTERED',
          message: 'Unreachable agent reregistered',
        });
    agent.resendUpdates();
  }

  markUnreachable(member: Member): void {
    if (member.status === 'unreachable' || member.status === 'gone') return;
    member.unreachableSince = Date.now();
    this.remove(member, 'unreachable', {
      state: 'TASK_UNREACHABLE',
      reason: 'REASON_AGENT_REMOVED',
      message: 'Agent is unreachable: health check timed out',
      unreachable_time: nanoseconds(member.unreachableSince),
    });
  }

  markGone(member: Member): void {
    if (member.status === 'gone') return;
    if (member.status === 'registered') this.shutDown(member.agent);
    this.remove(member, 'gone', {
      state: 'TASK_GONE_BY_OPERATOR',
      reason: 'REASON_AGENT_REMOVED_BY_OPERATOR',
      message: 'Agent has been marked gone',
    });
  }

  update(agent: Agent, frameworkId: string, update: Update, task?: Task): void {
    const framework = this.recipient(agent, frameworkId);
    if (!framework) return;
    const { task_id, uuid, state } = update.status;
    if (task) task.forwardedState = state;
    this.forwarded.set(receipt(agent.id, task_id.value, uuid), true);
    framework.sendUpdate(update);
  }

  wasForwarded(agentId: string, taskId: string, uuid: string): boolean {
    return this.forwarded.has(receipt(agentId, taskId, uuid));
  }

  executorEnded(agent: Agent, { id, spec, end }: Executor): void {
    const failure = { agent_id: { value: agent.id }, executor_id: { value: id }, status: end?.waitStatus };
    this.recipient(agent, spec.frameworkId)?.send({ type: 'FAILURE', failure });
  }

  message(agent: Agent, { id, spec }: Executor, data: string): void {
    const message = { agent_id: { value: agent.id }, executor_id: { value: id }, data };
    this.recipient(agent, spec.frameworkId)?.send({ type: 'MESSAGE', message });
  }

  private recipient(agent: Agent, frameworkId: string): Framework | undefined {
    return this.registry.reachable(agent.id) && this.registry.frameworks.get(frameworkId);
  }

  private expectWithin(member: Member, ms: number): void {
    member.cancelTimeout?.();
    member.cancelTimeout = this.world.timers.after(ms, () => this.markUnreachable(member));
  }

  private remove(member: Member, status: 'unreachable' | 'gone', change: StatusChange): void {
    // A new leader cannot name the tasks of an agent that it has not heard from.
    if (member.status !== 'awaited') for (const task of ownedTasks(member)) this.declare(task, change);
    member.status = status;
    member.cancelTimeout?.();
    this.allocator.rescindAll(member);
    for (const framework of this.registry.subscribed())
      framework.send({ type: 'FAILURE', failure: { agent_id: { value: member.agent.id } } });
  }

  private declare(task: Task, change: StatusChange): void {
    if (!isTerminal(task.forwardedState))
      this.registry.frameworks.get(task.frameworkId)?.declare(task, change);
  }

  private shutDown(agent: Agent): void {
    for (const executor of agent.liveExecutors()) executor.shutDown();
  }
}
