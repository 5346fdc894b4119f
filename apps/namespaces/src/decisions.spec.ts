import { expect, test } from 'vitest';
import { blockerOf, conditionsOf, mergeConditions } from './conditions.js';
import { kindsOf } from './kinds.js';
import { RetrySchedule, SETTLE_MS } from './retry-schedule.js';
import { StockWrites } from './stock-writes.js';

const result = (remaining = [], discoveryFailures = []) => ({ remaining, discoveryFailures });

test.each([
  { name: 'nothing is left', found: result([{ kind: 'pods.', objects: [] }]), kind: undefined },
  { name: 'an object is left', found: result([{ kind: 'pods.', objects: [[]] }]), kind: 'waiting' },
  {
    name: 'a deletion failed',
    found: result([{ kind: 'pods.', objects: [], error: 'no' }]),
    kind: 'failed',
  },
  { name: 'discovery failed', found: result([], ['a/v1: no']), kind: 'failed' },
])('$name: the blocker is $kind', ({ found, kind }) => {
  expect(blockerOf(found)?.kind).toBe(kind);
});

test('a message stays short, however many finalizers there are', () => {
  const objects = Array.from({ length: 5000 }, (_, index) => [`example.com/${index}`]);
  expect(conditionsOf(result([{ kind: 'pods.', objects }])).at(-1).message).toHaveLength(8192);
});

test('a condition gets a new time only with a new status, and foreign ones stay', () => {
  const at = (lastTransitionTime, type, status, message?) => ({ type, status, message, lastTransitionTime });
  const present = [at('old', 'Foreign', 'True'), at('old', 'A', 'True', 'two'), at('old', 'B', 'True')];
  const wanted = [
    at(undefined, 'A', 'True', 'one'),
    at(undefined, 'B', 'False'),
    at(undefined, 'C', 'False'),
  ];
  expect(mergeConditions(present, wanted, 'new')).toEqual([
    at('old', 'Foreign', 'True'),
    at('old', 'A', 'True', 'one'),
    at('new', 'B', 'False'),
    at('new', 'C', 'False'),
  ]);
});

test('each deletable namespaced resource counts once, in the first version that has it', () => {
  const resource = (name, fields?) => ({ name, namespaced: true, verbs: ['delete'], ...fields });
  const unfit = [
    resource('cats/status'),
    resource('zoos', { namespaced: false }),
    resource('reviews', { verbs: [] }),
  ];
  const kinds = kindsOf([
    { group: 'a', version: 'v2', resources: [resource('cats'), ...unfit] },
    { group: 'a', version: 'v1', resources: [resource('cats'), resource('dogs')] },
    { group: 'b', version: 'v1', resources: [resource('cats')] },
  ]);
  expect(kinds.map(({ group, version, resource }) => `${group}/${version}/${resource}`)).toEqual([
    'a/v2/cats',
    'a/v1/dogs',
    'b/v1/cats',
  ]);
});

test('a pass that began before the wait was over is followed by one after it', () => {
  const schedule = new RetrySchedule(100);
  expect([schedule.settledAt(99 + SETTLE_MS), schedule.settledAt(100 + SETTLE_MS)]).toEqual([
    undefined,
    5100,
  ]);
  expect(schedule.record({ kind: 'failed' }, 100, 200)).toBe(450);
  expect(schedule.record({ kind: 'waiting' }, 450, 500)).toBe(5100);
  expect(schedule.record({ kind: 'finalized' }, 5100, 5200)).toBeUndefined();
});

test.each([
  ['waiting', 8000],
  ['failed', 30_000],
])('while %s, passes slow to one in %d ms, until there is progress', (kind, most) => {
  const schedule = new RetrySchedule(-SETTLE_MS);
  const delays = Array.from({ length: 2000 }, () => schedule.record({ kind, reason: 'two left' }, 0, 0));
  expect([...delays.slice(0, 3), delays.at(-1), schedule.outcomeChanged]).toEqual([
    250,
    500,
    1000,
    most,
    false,
  ]);
  expect([schedule.record({ kind: 'waiting', reason: 'one left' }, 0, 0), schedule.outcomeChanged]).toEqual([
    250,
    true,
  ]);
});

test('only a fresh status write by kube-controller-manager is a stock write', () => {
  const writes = new StockWrites();
  const seen = (manager, subresource, time) =>
    writes.observe({ metadata: { uid: 'a', managedFields: [{ manager, subresource, time }] } });
  const stock = 'kube-controller-manager';
  expect([seen('tender', 'status', '1'), seen(stock, undefined, '1')]).toEqual([false, false]);
  expect(['1', '1', '2'].map((time) => seen(stock, 'status', time))).toEqual([true, false, true]);
});
