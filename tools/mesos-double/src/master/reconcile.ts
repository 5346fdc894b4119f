import { stateFor } from '../task.js';
import type { SchedulerCall } from '../wire/calls.js';
import { nanoseconds, type TaskState, type TaskStatus } from '../wire/messages.js';
import type { Framework } from './framework.js';
import type { Member, Registry } from './registry.js';

type Question = SchedulerCall<'RECONCILE'>['reconcile']['tasks'][number];

const STATE_OF_UNKNOWN_TASK: Record<Member['status'], TaskState | undefined> = {
  registered: 'TASK_GONE',
  disconnected: 'TASK_GONE',
  awaited: undefined,
  unreachable: 'TASK_UNREACHABLE',
  gone: 'TASK_GONE_BY_OPERATOR',
};

/** With no question, answers for every task that the master holds. */
export function reconcile(registry: Registry, framework: Framework, questions: readonly Question[]): void {
  const held = new Map(
    registry
      .tasksOf(framework)
      .map((task) => [task.id, task.status('SOURCE_MASTER', { state: task.forwardedState })]),
  );
  const answers =
    questions.length === 0
      ? [...held.values()]
      : questions.flatMap(
          (question) => held.get(question.task_id.value) ?? answerForUnknown(registry, question) ?? [],
        );
  for (const answer of answers) {
    const status: TaskStatus = {
      ...answer,
      state: stateFor(framework.info, answer.state),
      source: 'SOURCE_MASTER',
      reason: 'REASON_RECONCILIATION',
      message: 'Reconciliation',
      timestamp: Date.now() / 1000,
    };
    framework.send({ type: 'UPDATE', update: { status } });
  }
}

function answerForUnknown(registry: Registry, { task_id, agent_id }: Question): TaskStatus | undefined {
  if (!agent_id && registry.withStatus('awaited').length > 0) return undefined;
  const member = agent_id && registry.members.get(agent_id.value);
  const state = member ? STATE_OF_UNKNOWN_TASK[member.status] : 'TASK_UNKNOWN';
  const since = state === 'TASK_UNREACHABLE' ? member?.unreachableSince : undefined;
  return (
    state && {
      task_id,
      agent_id,
      state,
      unreachable_time: since === undefined ? undefined : nanoseconds(since),
    }
  );
}
