import { expect, test } from 'vitest';
import { amountText, timeLeftText } from './format.js';

test.each([
  ['cpu', 1250, '1.25'],
  ['memory', 0, '0'],
  ['memory', 2 ** 19, '0.5 Mi'],
  ['memory', 1.5 * 2 ** 30, '1.5 Gi'],
  ['memory', 2 ** 61, '2,048 Pi'],
  ['nvidia.com/gpu', 4000, '4,000'],
])('%s of %d is %s', (resource, amount, text) => {
  expect(amountText(resource, amount)).toBe(text);
});

test.each([
  [-5, '0 s'],
  [61, '1 min 1 s'],
  [7199, '1 h 59 min'],
  [90_000, '1 d 1 h'],
])('%i s are %s', (seconds, text) => {
  expect(timeLeftText(seconds * 1000)).toBe(text);
});
