import { msSince, now } from '@tender/async';
import { NEVER } from '@tender/time';

/** Inside a pod's default grace period of 30 s. */
const SHUTDOWN_MS = 25_000;
/** npm forwards each Ctrl-C, so a second SIGINT within this time is a duplicate. */
const DUPLICATE_SIGINT_MS = 1000;

/** Aborts on Ctrl-C, SIGTERM or a closed terminal. A second Ctrl-C, or the deadline, ends the process. */
export function shutdownSignal(
  log: Record<'info' | 'error', (line: string) => void>,
  withinMs = SHUTDOWN_MS,
): AbortSignal {
  const controller = new AbortController();
  let signalledAt = NEVER;
  const exitNow = (why: string) => {
    log.error(`stopping at once: ${why}`);
    process.exit(1);
  };
  const onSignal = (name: NodeJS.Signals) => {
    if (name === 'SIGINT' && msSince(signalledAt) > DUPLICATE_SIGINT_MS) exitNow('interrupted again');
    if (controller.signal.aborted) return;
    signalledAt = now();
    log.info('stopping');
    setTimeout(exitNow, withinMs, `a clean stop took more than ${withinMs / 1000} s`).unref();
    controller.abort();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, onSignal);
  return controller.signal;
}

/** For a tool that must always clean up: an uncaught error, such as that of a closed pipe, aborts it too. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  shutdownSignal({ info: console.error, error: console.error }).addEventListener('abort', () =>
    stop.abort(new Error('interrupted')),
  );
  process.on('uncaughtException', (error) => stop.abort(error));
  return stop.signal;
}
