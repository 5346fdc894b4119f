import { retryDelayMs, sleep } from '@tender/async';
import { isTransient } from './errors.js';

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
      await sleep(retryDelayMs(error, attempt), signal);
      if (signal?.aborted) throw error;
    }
  }
}
