import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Notifier } from './notifier.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([
  { name: 'a notification', wake: ({ notifier }) => notifier.notify() },
  { name: 'an abort', wake: ({ stop }) => stop.abort() },
  { name: 'the timeout', wake: () => vi.advanceTimersByTime(1) },
])('$name wakes every waiter, and leaves no timer or listener', async ({ wake }) => {
  const [notifier, stop, woke] = [new Notifier(), new AbortController(), vi.fn()];
  // A notification that nobody waits for is not remembered.
  notifier.notify();
  const waits = [1, 2].map(() => notifier.wait(1000, stop.signal).then(woke));
  await vi.advanceTimersByTimeAsync(999);
  expect(woke).not.toHaveBeenCalled();

  wake({ notifier, stop });
  await Promise.all(waits);
  expect([vi.getTimerCount(), getEventListeners(stop.signal, 'abort')]).toEqual([0, []]);
});

test('a wait on an aborted signal ends at once', async () => {
  await expect(new Notifier().wait(1000, AbortSignal.abort())).resolves.toBeUndefined();
});
