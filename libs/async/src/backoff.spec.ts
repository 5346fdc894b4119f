import { expect, test } from 'vitest';
import { backoffMs, retryDelayMs } from './backoff.js';

test('the delay doubles up to its limit, and stays there', () => {
  const delays = [1, 2, 3, 4, 5000].map((failures) => backoffMs(failures, { firstMs: 100, maxMs: 500 }));
  expect(delays).toEqual([100, 200, 400, 500, 500]);
});

test.each([
  { name: "the server's Retry-After wins", retryAfterMs: 30_000, failures: 1, ms: 30_000 },
  { name: 'a first failure waits 100 ms', failures: 1, ms: 100 },
  { name: 'many failures wait 5 s', failures: 20, ms: 5000 },
])('$name', ({ retryAfterMs, failures, ms }) => {
  expect(retryDelayMs(Object.assign(new Error('busy'), { retryAfterMs }), failures)).toBe(ms);
});
