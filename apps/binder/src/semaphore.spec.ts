import { expect, onTestFinished, test, vi } from 'vitest';
import { Semaphore } from './semaphore.js';

test('a few requests are no burst, many are, and a burst outlasts only a short lull', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const semaphore = new Semaphore(32);
  const start = (ms) => void semaphore.run(() => new Promise((done) => setTimeout(done, ms)));
  const after = async (ms) => (await vi.advanceTimersByTimeAsync(ms), semaphore.inBurst);

  start(900);
  expect(await after(0)).toBe(false);
  for (let count = 1; count < 24; count++) start(100);
  expect([await after(0), await after(349), await after(1)]).toEqual([true, true, false]);
});
