import { bucketOfLatency, LATENCY_BUCKETS } from '@tender/contracts';
import { expect, test } from 'vitest';
import { History, MAX_SAMPLES } from './history.js';

function totals(countedForMs, latencies = [], epoch = 1) {
  const bound = Array.from({ length: LATENCY_BUCKETS }, () => 0);
  for (const ms of latencies) bound[bucketOfLatency(ms)]++;
  return { epoch, countedForMs, bound, pending: 7 };
}

function trendOf(...all) {
  const history = new History();
  all.forEach((one, at) => history.add(at, one));
  return history.trend;
}

const times = (count, ms) => Array.from({ length: count }, () => ms);

test.each([
  [
    'an old ledger is measured from the first look',
    [totals(9000, [1, 1]), totals(11_000, [1, 1, 1])],
    [null, 0.5],
  ],
  ['a young ledger is measured from its start', [totals(500, [1, 1])], [2]],
  [
    'a silence is a gap, and loses no pod',
    [totals(1000), undefined, totals(3000, times(4, 1))],
    [0, null, 2],
  ],
  ['a successor counts from zero', [totals(1000, times(9, 1)), totals(2000, [1, 1], 2)], [9, 1]],
  ['so does one with the same epoch', [totals(60_000, times(9, 1)), totals(1000, [1])], [null, 1]],
])('%s', (_, all, rates) => {
  expect(trendOf(...all).samples.map(({ boundPerSecond }) => boundPerSecond)).toEqual(rates);
});

test("a sample's latency is that of its own pods, and the overall one that of all", () => {
  const slow = times(2, 5000);
  const { samples, overall } = trendOf(
    totals(1000, slow),
    totals(2000, [...slow, ...times(98, 10)]),
    totals(3000, [...slow, ...times(98, 10)]),
  );
  expect(samples).toMatchObject([
    { p50: 5300, p99: 5300, pending: 7 },
    { p50: 10, p99: 10 },
    { p50: null, p99: null },
  ]);
  expect(overall).toEqual({ bound: 100, p50: 10, p99: 5300 });
});

test('the oldest samples go, and their pods with them', () => {
  const { samples, overall } = trendOf(...times(MAX_SAMPLES + 1, 0).map((_, at) => totals(at * 1000, [1])));
  expect([samples.length, samples[0].at, overall.bound]).toEqual([MAX_SAMPLES, 1, 0]);
});
