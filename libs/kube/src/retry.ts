import { setTimeout } from 'node:timers/promises';
import { ApiError, isTransient } from './errors.js';

/** Waits for the time to pass or the signal to abort, and never throws. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(Math.max(ms, 0), undefined, { signal }).catch(() => undefined);
}

/** What the server asked for, or else 100 ms doubling to 5 s. */
export function retryDelayMs(error: unknown, failures: number): number {
  const asked = error instanceof ApiError ? error.retryAfterMs : undefined;
  return asked ?? Math.min(100 * 2 ** (failures - 1), 5000);
}

/** Repeats an idempotent request after 429, 5xx or a lost reply. */
export async function retrying<T>(
  request: () => Promise<T>,
  { attempts = 10, signal }: { attempts?: number; signal?: AbortSignal } = {},
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      if (attempt >= attempts || !isTransient(error)) throw error;
      await pause(retryDelayMs(error, attempt), signal);
      if (signal?.aborted) throw error;
    }
  }
}
