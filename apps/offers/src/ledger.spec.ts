import { mount, node, numbered, pod, storageClass, volume, volumeClaim } from '@tender/harness';
import { expect, test } from 'vitest';
import { Desk } from './desk.fixture.js';

const sized = (name, cpu, options?) => pod(name, { requests: { cpu }, ...options });
const FULL = '0/1 nodes are available: 1 Insufficient cpu.';

/** `a` has a claim on all of the only node, and `b` waits. */
function contested() {
  const desk = new Desk([node('n1'), sized('a', '4'), sized('b', '4')]);
  expect([desk.ask('a'), desk.ask('b')]).toEqual(['n1', FULL]);
  return desk;
}

test('a claim carries the version that the ledger saw, and is made once', () => {
  const desk = new Desk([node('n1'), pod('a')]);
  const version = desk.objects.get('a').metadata.resourceVersion;
  expect(desk.decide('a').claims).toEqual([
    { pod: { uid: 'a', namespace: 'default', name: 'a', version }, node: 'n1' },
  ]);
  expect(desk.decide('a')).toEqual({ verdict: { kind: 'claimed' } });
});

test('a deadline asks for a fence, again and again, and frees nothing', () => {
  const desk = contested();
  const lapsed = (ms) => desk.ledger.claims.takeLapsed(9, (desk.now += ms)).map(({ pod }) => pod.name);
  expect([lapsed(29_999), lapsed(1), lapsed(1), lapsed(5000)]).toEqual([[], ['a'], [], ['a']]);
  expect([desk.woken(), desk.ask('b')]).toEqual([[], FULL]);
});

test('a Binding turns the claim into a counted pod without a gap', () => {
  const desk = contested();
  desk.bind('a');
  expect([desk.ledger.claims.open.size, desk.woken(), desk.ask('b')]).toEqual([0, [], FULL]);
});

test.each([
  { name: 'a new version', act: (desk) => desk.edit('a'), woken: ['b', 'a'] },
  { name: 'a deletion', act: (desk) => desk.delete('a'), woken: ['b'] },
  {
    name: 'a Binding by someone else',
    act: (desk) => desk.edit('a', { spec: { nodeName: 'n9' } }),
    woken: ['b'],
  },
])('$name ends the claim and frees its room', ({ act, woken }) => {
  const desk = contested();
  act(desk);
  expect([desk.woken(), desk.ask('b')]).toEqual([woken, 'n1']);
});

test('a node that is deleted has its claims fenced, and keeps its pods if it returns', () => {
  const desk = contested();
  desk.delete('n1');
  expect(desk.ledger.claims.takeLapsed(9, desk.now)).toMatchObject([
    { reason: "The pod's node n1 was deleted." },
  ]);
  desk.put(node('n1'));
  expect(desk.ask('b')).toBe(FULL);
});

test('an absurd pod that comes and goes leaves the count exact', () => {
  const desk = new Desk([
    node('n1'),
    sized('small', '1001m', { nodeName: 'n1' }),
    sized('huge', '1e30', { nodeName: 'n1' }),
  ]);
  desk.delete('huge');
  desk.put(sized('over', '3'), sized('exact', '2999m'));
  expect([desk.ask('over'), desk.ask('exact')]).toEqual([FULL, 'n1']);
});

test('room for two pods wakes the two that are first in turn', () => {
  const names = numbered('p', 50);
  const desk = new Desk([
    node('n1'),
    sized('big', '4', { nodeName: 'n1' }),
    ...names.map((name) => sized(name, '2')),
  ]);
  desk.put(sized('urgent', '1500m', { priority: 1, preemptionPolicy: 'Never' }));
  [...names.toReversed(), 'urgent'].forEach((name) => desk.ask(name));
  desk.delete('big');
  expect(desk.woken()).toEqual(['urgent', 'p0']);
  desk.ask('urgent');
  desk.delete('p0');
  expect(desk.woken()).toEqual(['p1']);
});

test('claims beyond the window are deferred, but those that wait for a volume do not fill it', () => {
  const names = numbered('p', 33);
  const slow = pod('slow', { volumes: [mount('c')] });
  const desk = new Desk([
    node('n1'),
    storageClass(),
    volume('v'),
    volumeClaim('c'),
    slow,
    ...names.map((name) => pod(name)),
  ]);
  expect(['slow', ...names].map((name) => desk.ask(name)).slice(-2)).toEqual(['n1', 'deferred']);
});

test('a volume goes to one open claim at a time', () => {
  const pods = ['a', 'b'].flatMap((name) => [
    volumeClaim(`c-${name}`),
    pod(name, { volumes: [mount(`c-${name}`)] }),
  ]);
  const desk = new Desk([node('n1'), storageClass(), volume('v'), ...pods]);
  expect(desk.decide('a').claims[0].volumes).toEqual([{ claim: 'c-a', claimUid: 'c-a', volume: 'v' }]);
  expect(desk.ask('b')).toContain("didn't find available persistent volumes");
  desk.delete('a');
  expect([desk.woken(), desk.ask('b')]).toEqual([['b'], 'n1']);
});

test('on a large cluster, a pod whose volume is on one node still goes there', () => {
  const nodes = numbered('n', 120).map((name) => node(name));
  const desk = new Desk([
    ...nodes,
    storageClass(),
    volume('v', { on: 'n77' }),
    volumeClaim('c'),
    pod('a', { volumes: [mount('c')] }),
  ]);
  expect(desk.ask('a')).toBe('n77');
});
