import { sleep } from '@tender/async';

const POLL_MS = 25;
/** It only bounds a failure, so it is generous enough for a busy machine. */
const DEFAULT_TIMEOUT_MS = 45_000;

/** Repeats `check` until it stops throwing, and gives its result. At the deadline it throws the last error. */
export async function eventually<T>(check: () => T | Promise<T>, timeoutMs = DEFAULT_TIMEOUT_MS): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (let polls = 1; ; polls++) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    // Long waits poll less, which leaves the CPU to what they wait for.
    await sleep(Math.min(POLL_MS * polls, 200));
  }
}
