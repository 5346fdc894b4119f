import { stateFor } from '../task.js';
import type { SchedulerCall } from '../wire/calls.js';
import { nanoseconds, type TaskState, type TaskStatus } from '../wire/messages.js';
import type { Framework } from './framework.js';
import type { Member, Roster } from './roster.js';

type Question = SchedulerCall<'RECONCILE'>['reconcile']['tasks'][number];

const STATE_OF_UNKNOWN_TASK: Record<Member['standing'], TaskState | undefined> = {
  registered: 'TASK_GONE',
  disconnected: 'TASK_GONE',
  awaited: undefined,
  unreachable: 'TASK_UNREACHABLE',
  gone: 'TASK_GONE_BY_OPERATOR',
};

/** With no question, answers for every task that the master holds. */
export function reconcile(roster: Roster, framework: Framework, questions: readonly Question[]): void {
  const held = new Map(
    roster
      .tasksOf(framework)
      .map((task) => [task.id, task.status('SOURCE_MASTER', { state: task.forwardedState })]),
  );
  const answers =
    questions.length === 0
      ? [...held.values()]
      : questions.flatMap(
          (question) => held.get(question.task_id.value) ?? answerForUnknown(roster, question) ?? [],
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

function answerForUnknown(roster: Roster, { task_id, agent_id }: Question): TaskStatus | undefined {
  if (!agent_id && roster.withStanding('awaited').length > 0) return undefined;
  const member = agent_id && roster.members.get(agent_id.value);
  const state = member ? STATE_OF_UNKNOWN_TASK[member.standing] : 'TASK_UNKNOWN';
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
