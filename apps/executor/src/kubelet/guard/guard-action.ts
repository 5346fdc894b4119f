import type { Deadline } from './runtime-record.js';

/** Containers are killed this early, so that they are dead by the deadline and not just after it. */
const KILL_AHEAD_MS = 1000;
/** How long after the deadline a live executor may take to report and to clean up. */
const EXECUTOR_GRACE_MS = 120_000;

export const killTimeOf = ({ endsAt }: Deadline) => endsAt - KILL_AHEAD_MS;

export type GuardAction = 'wait' | 'end-runtime' | 'kill-containers' | 'kill-executor';

/** `isTended` says that a live process holds the machine's lock. It may hang, or be suspended by Ctrl-Z. */
export function guardActionOf(
  deadline: Deadline | undefined,
  isTended: boolean,
  wallMs: number,
): GuardAction {
  if (!deadline) return isTended ? 'wait' : 'end-runtime';
  if (!isTended) return wallMs < Math.min(deadline.closesAt, killTimeOf(deadline)) ? 'wait' : 'end-runtime';
  if (wallMs < killTimeOf(deadline)) return 'wait';
  return wallMs < deadline.endsAt + EXECUTOR_GRACE_MS ? 'kill-containers' : 'kill-executor';
}
