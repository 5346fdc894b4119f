import { expect, onTestFinished, test, vi } from 'vitest';
import { Timers } from './timers.js';

test.each([
  [-5000, 0],
  [2 ** 40, 2 ** 31 - 1],
])('a time of %d ms becomes one that Node takes without a warning', (ms, delay) => {
  const setTimeout = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => setTimeout.mockRestore());

  new Timers().after(ms, () => undefined)();

  expect(setTimeout).toHaveBeenLastCalledWith(expect.any(Function), delay);
});
