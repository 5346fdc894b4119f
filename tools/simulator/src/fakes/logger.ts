import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { Simulation } from '../engine/simulation.js';

/** The one error that a healthy service logs: a batch arrived as its term ended. */
const EXPECTED = 'the ledger is stopping';

/** Puts log lines in the trace. A logged error is an exception that a service swallowed, and fails the run. */
export function loggerFor(sim: Simulation): Logger {
  type Fields = { pod?: string; node?: string; err?: unknown };
  const textOf = (first: string | Fields, message?: string) =>
    typeof first === 'string'
      ? first
      : [first.pod, first.node, message, first.err && messageOf(first.err)].filter(Boolean).join(': ');
  const note = (first: string | Fields, message?: string) => sim.trace?.(`log: ${textOf(first, message)}`);
  const error = (first: string | Fields, message?: string) => {
    const text = textOf(first, message);
    if (!text.endsWith(EXPECTED)) sim.fail('error', `${sim.current.name} logged: ${text}`);
  };
  const logger = { debug: () => undefined, info: note, warn: note, error, isLevelEnabled: () => false };
  return logger as unknown as Logger;
}
