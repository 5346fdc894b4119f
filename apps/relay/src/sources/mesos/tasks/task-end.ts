import { isTerminal, type MesosStatus } from '@tender/mesos';
import type { TaskEnd } from '../../source.js';

const MAX_MESSAGE = 1024;
const EXECUTORS_STATES = ['TASK_FINISHED', 'TASK_FAILED', 'TASK_KILLED'];
/** With these reasons the master repeats a state that the executor may have reported. */
const SECOND_HAND = ['REASON_RECONCILIATION', 'REASON_AGENT_REREGISTERED'];
/** The master has lost track of the task, which may well be running. */
const LOST_STATES = ['TASK_LOST', 'TASK_GONE', 'TASK_GONE_BY_OPERATOR', 'TASK_UNKNOWN'];

export const isReportedLost = ({ state }: MesosStatus) => LOST_STATES.includes(state);

/** TASK_UNREACHABLE is not an end: the pod fails only if its executor stays silent as well. */
export function taskEndOf(status: MesosStatus): TaskEnd | undefined {
  const { state, source, reason, message } = status;
  if (!isTerminal(state) && !isReportedLost(status)) return undefined;
  const cause = [reason, message].filter(Boolean).join(': ');
  return {
    succeeded: state === 'TASK_FINISHED',
    reason:
      reason === 'REASON_EXECUTOR_TERMINATED'
        ? 'ExecutorLost'
        : isReportedLost(status)
          ? 'TaskLost'
          : 'TaskEnded',
    message: `Mesos reports ${state}${cause && ` (${cause.slice(0, MAX_MESSAGE)})`}.`,
    seenByExecutor:
      source === 'SOURCE_EXECUTOR' ||
      (SECOND_HAND.includes(reason ?? '') && EXECUTORS_STATES.includes(state)),
    mayStillRun: state === 'TASK_LOST' || state === 'TASK_UNKNOWN',
  };
}
