import { expect, test } from 'vitest';
import { median, percentile } from './statistics.js';

const descending = (count: number) => Array.from({ length: count }, (_, index) => count - index);

test.each([
  { name: 'p50 of a hundred', values: descending(100), percent: 50, expected: 50 },
  { name: 'p99 of five hundred leaves five above it', values: descending(500), percent: 99, expected: 495 },
  { name: 'p99 of a few is the greatest', values: [9, 100, 20], percent: 99, expected: 100 },
  { name: 'one value is every percentile', values: [7], percent: 0, expected: 7 },
])('percentile: $name', ({ values, percent, expected }) => {
  expect(percentile(values, percent)).toBe(expected);
});

test('a percentile of nothing is refused', () => {
  expect(() => percentile([], 50)).toThrow('at least one value');
});

test.each([
  { name: 'an odd count gives the middle', values: [100, 9, 20], expected: 20 },
  { name: 'an even count gives the mean of the middle two', values: [4, 1, 2, 100], expected: 3 },
  { name: 'no values give nothing', values: [], expected: undefined },
  { name: 'an unknown value gives nothing', values: [1, undefined, 3], expected: undefined },
])('median: $name', ({ values, expected }) => {
  expect(median(values)).toBe(expected);
});
