import { once } from 'node:events';

/** Aborts on Ctrl-C, SIGTERM or a closed terminal. Repeats change nothing: npm passes each Ctrl-C on again. */
export function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort());
  return controller.signal;
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/** Runs `action` at this interval until the signal aborts. */
export function every(ms: number, signal: AbortSignal, action: () => void): void {
  const timer = setInterval(action, ms);
  void aborted(signal).then(() => clearInterval(timer));
}
