import { expect, test } from 'vitest';
import type { Figures } from '../measure/figures.js';
import { judge, type Run } from './verdicts.js';

const PODS = 1000;
const peer: Figures = {
  podsPerSecond: 100,
  drainSeconds: 10,
  scheduledEvents: PODS,
  peakMemoryMiB: 100,
  idleP50Ms: 10,
  idleP99Ms: 20,
  startUpSeconds: 1,
  unboundPods: 0,
  overcommittedNodes: 0,
  brokenGroups: 0,
};
const atTheLimits: Figures = { ...peer, podsPerSecond: 200, idleP50Ms: 15, peakMemoryMiB: 250 };

const run = (tender: Partial<Figures> = {}, theirs: Partial<Figures> = {}): Run => ({
  tender: { ...atTheLimits, ...tender },
  'kube-scheduler': { ...peer, ...theirs },
  ceiling: { ...peer, podsPerSecond: 800 },
});
const verdictsOf = (...runs: Run[]) =>
  judge(runs, PODS, { targets: { rate: 2, idleP50: 1.5, memory: 2.5, ceiling: 0.6 } });

test.each([
  { name: 'a ratio at its limit meets the target', tender: {}, missed: [] },
  { name: 'a lower rate misses', tender: { podsPerSecond: 199.9 }, missed: ['rate'] },
  { name: 'a higher p50 misses', tender: { idleP50Ms: 15.1 }, missed: ['idle p50'] },
  { name: 'more memory misses', tender: { peakMemoryMiB: 251 }, missed: ['memory'] },
])('$name', ({ tender, missed }) => {
  const targeted = verdictsOf(run(tender)).ratios.filter(({ target }) => target);
  expect(targeted).toHaveLength(3);
  expect(targeted.filter(({ target }) => !target?.met).map(({ name }) => name)).toEqual(missed);
});

test('a ratio is the median of the ratios within each run', () => {
  const rates = (ours: number, theirs: number) => run({ podsPerSecond: ours }, { podsPerSecond: theirs });
  const { ratios, shareOfCeiling, ceilingTargetMet } = verdictsOf(
    rates(300, 100),
    rates(400, 400),
    rates(900, 300),
  );
  expect(ratios[0]).toMatchObject({ name: 'rate', ratio: 3 });
  expect([shareOfCeiling, ceilingTargetMet]).toEqual([0.5, false]);
});

test('one bad run in three is not hidden', () => {
  expect(verdictsOf(run(), run(), run())).toMatchObject({ everyEventWritten: true, placementsSound: true });
  expect(verdictsOf(run(), run({ scheduledEvents: PODS - 1 }), run()).everyEventWritten).toBe(false);
  expect(verdictsOf(run(), run({ overcommittedNodes: 1 }), run()).placementsSound).toBe(false);
  expect(verdictsOf(run(), run({}, { unboundPods: 1 }), run()).placementsSound).toBe(false);
});

test('what was not measured gets no verdict', () => {
  expect(verdictsOf(run({ peakMemoryMiB: undefined })).ratios.map(({ name }) => name)).not.toContain(
    'memory',
  );
  expect(verdictsOf({ ceiling: peer })).toEqual({ ratios: [], placementsSound: true });
});
