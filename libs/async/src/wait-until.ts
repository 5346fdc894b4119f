import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 50;

/** Returns whether the condition came true in time. An error from the condition ends the wait. */
export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  timeoutMs: number,
): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (!(await condition())) {
    if (performance.now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}
