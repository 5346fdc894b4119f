import { ApiError, LeaseLostError, messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { Simulation } from '../engine/simulation.js';
import { HangUpError } from './api-server.js';

/** A healthy service logs these when it cannot answer a request, because of a fault or the end of its term. */
const isExpected = (error: unknown) =>
  error instanceof ApiError ||
  error instanceof HangUpError ||
  error instanceof LeaseLostError ||
  (error instanceof Error && (error.name === 'AbortError' || error.message === 'the ledger is stopping'));

/** Puts log lines in the trace. Any other logged error is an exception that a service swallowed, and fails the run. */
export function loggerFor(sim: Simulation): Logger {
  type Fields = { pod?: string; node?: string; err?: unknown };
  const textOf = (first: string | Fields, message?: string) =>
    typeof first === 'string'
      ? first
      : [first.pod, first.node, message, first.err && messageOf(first.err)].filter(Boolean).join(': ');
  const note = (first: string | Fields, message?: string) => sim.trace?.(`log: ${textOf(first, message)}`);
  const error = (first: string | Fields, message?: string) => {
    if (typeof first !== 'string' && isExpected(first.err)) note(first, message);
    else sim.fail('error', `${sim.current.name} logged: ${textOf(first, message)}`);
  };
  const logger = { debug: () => undefined, info: note, warn: note, error, isLevelEnabled: () => false };
  return logger as unknown as Logger;
}
