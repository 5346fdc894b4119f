import { NAMES, type TimedBeat } from '@tender/contracts';
import type { Host } from './host.js';

/** Messages take different times to arrive. That is no change of the loan, and not worth a write. */
const JITTER_MS = 2000;

/** Call it after the host has seen the message. True if the end has moved. */
export function observeLoanEnd(
  host: Host,
  { agent, revision, endsInMs }: TimedBeat,
  wallMs: number,
): boolean {
  if (agent !== host.report?.agent || revision !== host.report.revision) return false;
  const before = host.loanEndsAt;
  // A message that was held up makes the end seem later, which is the safe side.
  const end = endsInMs === undefined ? undefined : wallMs + endsInMs;
  if (end === before || (end && before && Math.abs(end - before) <= JITTER_MS)) return false;
  host.loanEndsAt = end;
  return true;
}

/** When the host ends its containers unasked, by the cluster's clock. A relay that has not heard it reads the Node. */
export function loanEndOf({ report, loanEndsAt, object }: Host): number | undefined {
  if (report) return loanEndsAt;
  return Date.parse(object?.metadata.annotations?.[NAMES.loanEndsAnnotation] ?? '') || undefined;
}
