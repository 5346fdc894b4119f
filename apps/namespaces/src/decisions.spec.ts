import { expect, test } from 'vitest';
import { conditionsOf, mergeConditions, obstacleOf } from './conditions.js';
import { kindsOf } from './kinds.js';
import { Pace, SETTLE_MS } from './pace.js';
import { StockWrites } from './stock-writes.js';

const findings = (remains = [], discoveryFailures = []) => ({ remains, discoveryFailures });

test.each([
  { name: 'nothing is left', found: findings([{ kind: 'pods.', objects: [] }]), kind: undefined },
  { name: 'an object is left', found: findings([{ kind: 'pods.', objects: [[]] }]), kind: 'waiting' },
  {
    name: 'a deletion failed',
    found: findings([{ kind: 'pods.', objects: [], error: 'no' }]),
    kind: 'failed',
  },
  { name: 'discovery failed', found: findings([], ['a/v1: no']), kind: 'failed' },
])('$name: the obstacle is $kind', ({ found, kind }) => {
  expect(obstacleOf(found)?.kind).toBe(kind);
});

test('a message stays short, however many finalizers there are', () => {
  const objects = Array.from({ length: 5000 }, (_, index) => [`example.com/${index}`]);
  expect(conditionsOf(findings([{ kind: 'pods.', objects }])).at(-1).message).toHaveLength(8192);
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
  const pace = new Pace(100);
  expect([pace.settledAt(99 + SETTLE_MS), pace.settledAt(100 + SETTLE_MS)]).toEqual([undefined, 5100]);
  expect(pace.record({ kind: 'failed' }, 100, 200)).toBe(450);
  expect(pace.record({ kind: 'waiting' }, 450, 500)).toBe(5100);
  expect(pace.record({ kind: 'finalized' }, 5100, 5200)).toBeUndefined();
});

test.each([
  ['waiting', 8000],
  ['failed', 30_000],
])('while %s, passes slow to one in %d ms, until there is progress', (kind, most) => {
  const pace = new Pace(-SETTLE_MS);
  const delays = Array.from({ length: 2000 }, () => pace.record({ kind, reason: 'two left' }, 0, 0));
  expect([...delays.slice(0, 3), delays.at(-1), pace.isNews]).toEqual([250, 500, 1000, most, false]);
  expect([pace.record({ kind: 'waiting', reason: 'one left' }, 0, 0), pace.isNews]).toEqual([250, true]);
});

test('only a fresh status write by kube-controller-manager is a stock write', () => {
  const writes = new StockWrites();
  const seen = (manager, subresource, time) =>
    writes.observe({ metadata: { uid: 'a', managedFields: [{ manager, subresource, time }] } });
  const stock = 'kube-controller-manager';
  expect([seen('tender', 'status', '1'), seen(stock, undefined, '1')]).toEqual([false, false]);
  expect(['1', '1', '2'].map((time) => seen(stock, 'status', time))).toEqual([true, false, true]);
});
