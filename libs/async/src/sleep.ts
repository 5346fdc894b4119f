import { setTimeout } from 'node:timers/promises';

/** Waits for the time to pass or the signal to abort, and never throws. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(Math.max(ms, 0), undefined, { signal }).catch(() => undefined);
}
