import { once } from 'node:events';

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/** Runs `action` at this interval until the signal aborts. */
export function every(ms: number, signal: AbortSignal, action: () => void): void {
  const timer = setInterval(action, ms);
  void aborted(signal).then(() => clearInterval(timer));
}
