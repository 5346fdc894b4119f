import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ResponseCache } from './response-cache.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([
  { tookMs: 1, keptMs: 2000 },
  { tookMs: 500, keptMs: 5000 },
  { tookMs: 4000, keptMs: 10_000 },
  { tookMs: 4000, keptMs: 2000, fails: true },
])('work of $tookMs ms serves everyone for $keptMs ms more', async ({ tookMs, keptMs, fails }) => {
  const answers = new ResponseCache(1);
  const work = vi.fn(() => new Promise((resolve, reject) => setTimeout(fails ? reject : resolve, tookMs)));
  const ask = () => void answers.get('question', work).catch(() => undefined);
  ask();
  ask();
  await vi.advanceTimersByTimeAsync(tookMs + keptMs - 1);
  ask();
  expect(work).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(2);
  ask();
  expect(work).toHaveBeenCalledTimes(2);
});

test('a question beyond the limit is refused until there is room', async () => {
  const answers = new ResponseCache(1);
  const ask = (question) => answers.get(question, async () => question);
  await ask('a');
  await expect(ask('b')).rejects.toMatchObject({ status: 429 });
  await vi.advanceTimersByTimeAsync(2000);
  expect(await ask('b')).toBe('b');
});
