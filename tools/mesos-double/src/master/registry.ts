import type { Agent } from '../agent/agent.js';
import { sum, type Resources } from '../resources.js';
import { isTerminal, type Task } from '../task.js';
import type { Cancel } from '../timers.js';
import type { Framework } from './framework.js';

export interface Unavailability {
  readonly start: { readonly nanoseconds: number };
  readonly duration?: { readonly nanoseconds: number };
}

/** An agent as the master sees it. */
export interface Member {
  readonly agent: Agent;
  /** `disconnected`: its process is down. `awaited`: it has yet to re-register with a new leader. */
  status: 'registered' | 'disconnected' | 'awaited' | 'unreachable' | 'gone';
  /** It cannot reach the master until a test says so. */
  cutOff: boolean;
  unreachableSince?: number;
  unavailability?: Unavailability;
  cancelTimeout?: Cancel;
}

/** The tasks that the master counts as this agent's. */
export const ownedTasks = ({ agent }: Member): Task[] =>
  [...agent.tasks.keys()].filter((task) => !task.disowned);

export function usedResources(member: Member, frameworkId?: string): Resources {
  const tasks = ownedTasks(member).filter(
    (task) => !isTerminal(task.state) && (frameworkId ?? task.frameworkId) === task.frameworkId,
  );
  return sum(
    ...tasks.map((task) => task.resources),
    ...member.agent.liveExecutors(frameworkId).map(({ spec }) => spec.resources),
  );
}

/** The frameworks and agents of the cluster. */
export class Registry {
  readonly frameworks = new Map<string, Framework>();
  readonly members = new Map<string, Member>();

  subscribed(): Framework[] {
    return [...this.frameworks.values()].filter(({ connection }) => connection);
  }

  withStatus(...statuses: Member['status'][]): Member[] {
    return [...this.members.values()].filter(({ status }) => statuses.includes(status));
  }

  /** The agent, if messages reach it. */
  reachable(agentId: string): Agent | undefined {
    const member = this.members.get(agentId);
    return member?.status === 'registered' ? member.agent : undefined;
  }

  /** The tasks that the leader holds, with ended ones that await an acknowledgement. */
  tasksOf(framework: Framework): Task[] {
    return this.withStatus('registered', 'disconnected')
      .flatMap(ownedTasks)
      .filter((task) => task.frameworkId === framework.id);
  }

  isTaskIdTaken(framework: Framework, id: string): boolean {
    return this.withStatus('registered', 'disconnected', 'unreachable').some(
      ({ agent }) => agent.task(framework.id, id)?.disowned === false,
    );
  }
}
