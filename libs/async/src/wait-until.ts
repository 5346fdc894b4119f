import { setTimeout as sleep } from 'node:timers/promises';
import { msFromNow, now } from './clock.js';

const POLL_MS = 50;

/** Returns whether the condition came true in time. An error from the condition ends the wait. */
export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  timeoutMs: number,
): Promise<boolean> {
  const deadline = msFromNow(timeoutMs);
  while (!(await condition())) {
    if (now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}
