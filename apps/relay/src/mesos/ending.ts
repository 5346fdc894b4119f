import { isTerminal, type MesosStatus } from '@tender/mesos';
import type { Ending } from '../source.js';

const MAX_MESSAGE = 1024;
const EXECUTORS_STATES = ['TASK_FINISHED', 'TASK_FAILED', 'TASK_KILLED'];
/** The master has lost track of the task, which may well be running. */
const LOST_STATES = ['TASK_LOST', 'TASK_GONE', 'TASK_GONE_BY_OPERATOR', 'TASK_UNKNOWN'];

export const callsLost = ({ state }: MesosStatus) => LOST_STATES.includes(state);

/** TASK_UNREACHABLE ends nothing: the pod is given up only if its executor stays silent as well. */
export function endingOf(status: MesosStatus): Ending | undefined {
  const { state, source, reason, message } = status;
  if (!isTerminal(state) && !callsLost(status)) return undefined;
  const cause = [reason, message].filter(Boolean).join(': ');
  return {
    succeeded: state === 'TASK_FINISHED',
    reason:
      reason === 'REASON_EXECUTOR_TERMINATED' ? 'ExecutorLost' : callsLost(status) ? 'TaskLost' : 'TaskEnded',
    message: `Mesos reports ${state}${cause && ` (${cause.slice(0, MAX_MESSAGE)})`}.`,
    // An answer to a reconciliation comes from the master, whoever saw the task end.
    witnessed:
      source === 'SOURCE_EXECUTOR' ||
      (reason === 'REASON_RECONCILIATION' && EXECUTORS_STATES.includes(state)),
  };
}
