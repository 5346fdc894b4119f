import { expect, test } from 'vitest';
import { readLaunches } from './launches.js';

const histogram = (outcome: string, sum: number, buckets: [le: string, count: number][]) =>
  [
    `tender_relay_launch_seconds_count{outcome="${outcome}"} ${buckets.at(-1)?.[1]}`,
    `tender_relay_launch_seconds_sum{outcome="${outcome}"} ${sum}`,
    ...buckets.map(
      ([le, count]) => `tender_relay_launch_seconds_bucket{outcome="${outcome}",le="${le}"} ${count}`,
    ),
  ].join('\n');

const refused = histogram('refused', 70, [['+Inf', 7]]);

test('percentiles are interpolated in their bucket, and leave refusals out', () => {
  const accepted = histogram('accepted', 4, [
    ['0.01', 80],
    ['0.1', 98],
    ['0.5', 100],
    ['+Inf', 100],
  ]);
  expect(readLaunches(`${refused}\n${accepted}\n`)).toEqual({
    accepted: 100,
    refused: 7,
    p50: { estimateMs: 6.25, aboveMs: 0, atMostMs: 10 },
    p99: { estimateMs: 300, aboveMs: 100, atMostMs: 500 },
    meanMs: 40,
  });
});

test('without an accepted launch there is no figure', () => {
  expect(() => readLaunches(refused)).toThrow('no accepted launch');
});
