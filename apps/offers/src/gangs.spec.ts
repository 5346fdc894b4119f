import { NAMES } from '@tender/contracts';
import { inGang, near, node, numbered, pod, podTerm, ZONE } from '@tender/harness';
import { expect, test } from 'vitest';
import { Desk } from './desk.fixture.js';

const gang = (name, size, cpu, options?) =>
  numbered(name, size).map((member) =>
    pod(member, { annotations: inGang(name, size), requests: { cpu }, ...options }),
  );
const sized = (name, cpu, options?) => pod(name, { requests: { cpu }, ...options });
const claimed = (desk) => Array.from(desk.ledger.claims.open, ({ pod }) => pod.name).sort();
const TWO_NODES = [node('n1'), node('n2')];
const NO_CPU = expect.stringContaining('Insufficient cpu');

test('two gangs never split the room', () => {
  const desk = new Desk([...TWO_NODES, node('n3'), ...gang('a', 2, '4'), ...gang('b', 2, '4')]);
  expect(desk.decide('a0')).toMatchObject({ gang: 'a', claims: [{ node: 'n1' }, { node: 'n2' }] });
  expect(desk.ask('b0')).toBe(
    'Gang b needs room for 2 pods at once, and there is room for 1. For the next: 0/3 nodes are available: 3 Insufficient cpu.',
  );
  expect(claimed(desk)).toEqual(['a0', 'a1']);
});

test.each([
  ['0', 'Gang g has the size "0", which must be a whole number from 1 to 5000.'],
  ['5001', 'Gang g has the size "5001", which must be a whole number from 1 to 5000.'],
  ['2.0', 'Gang g has the size "2.0", which must be a whole number from 1 to 5000.'],
  ['3', 'The members of gang g disagree about its size: 2 and 3.'],
])('the size %s holds the gang until it is mended', (size, reason) => {
  const desk = new Desk([node('n1'), ...gang('g', 2, '1')]);
  desk.edit('g1', { metadata: { annotations: inGang('g', size) } });
  expect(desk.ask('g0')).toBe(reason);
  desk.edit('g1', { metadata: { annotations: inGang('g', 2) } });
  expect([desk.woken(), desk.ask('g0')]).toEqual([['g0'], 'n1']);
});

test('a PodGroup gives the size', () => {
  const desk = new Desk([node('n1'), pod('p', { labels: { 'scheduling.x-k8s.io/pod-group': 'g' } })]);
  expect(desk.ask('p')).toContain('the PodGroup g (scheduling.x-k8s.io/v1alpha1) does not exist');
  desk.put({ kind: 'PodGroup', metadata: { name: 'g', namespace: 'default' }, spec: { minMember: 1 } });
  expect([desk.woken(), desk.ask('p')]).toEqual([['p'], 'n1']);
});

test.each([
  { name: 'a running gang', other: { phase: 'Running' }, joins: true },
  { name: 'the finished members of its own Job', other: { phase: 'Succeeded' }, owner: 'job', joins: true },
  { name: 'those of an earlier Job', other: { phase: 'Succeeded' }, owner: 'earlier', joins: false },
  { name: 'failed members', other: { phase: 'Failed' }, owner: 'job', joins: false },
])('a replacement joins $name: $joins', ({ other, owner, joins }) => {
  const desk = new Desk([node('n1'), ...gang('g', 2, '1')]);
  const ownedBy = (uid) => ({ ownerReferences: [{ controller: true, kind: 'Job', uid }] });
  desk.edit('g0', { metadata: ownedBy(owner), spec: { nodeName: 'n1' }, status: other });
  desk.edit('g1', { metadata: ownedBy('job') });
  desk.pass(1000);
  expect(desk.ask('g1')).toBe(joins ? 'n1' : 'Gang g needs 2 members, and not all of them exist yet.');
});

test('mixed sizes are packed when spreading them fails', () => {
  const members = ['2', '2', '1500m', '1500m', '1'].map((cpu, index) =>
    sized(`g${index}`, cpu, { annotations: inGang('g', 5) }),
  );
  const desk = new Desk([...TWO_NODES, ...members]);
  desk.ask('g0');
  expect(claimed(desk)).toHaveLength(5);
});

test('members that must share a zone find the one that holds them all', () => {
  const labels = { job: 'g' };
  const zones = [
    node('big', { labels: { [ZONE]: 'a' }, allocatable: { cpu: '5' } }),
    ...['b1', 'b2'].map((name) => node(name, { labels: { [ZONE]: 'b' } })),
  ];
  const desk = new Desk([...zones, ...gang('g', 2, '3', { labels, affinity: near(podTerm(labels, ZONE)) })]);
  expect([desk.ask('g0'), desk.ask('g1')]).toEqual(['b1', 'b2']);
});

test.each([
  [0, ['x', 'y']],
  [10, []],
])('a gang evicts only if all of it then fits (the second node has priority %i)', (priority, evicted) => {
  const desk = new Desk([
    ...TWO_NODES,
    sized('x', '4', { nodeName: 'n1' }),
    sized('y', '4', { nodeName: 'n2', priority }),
    ...gang('g', 2, '4', { priority: 5 }),
  ]);
  desk.ask('g0');
  desk.ask('g1');
  expect(desk.evicted.sort()).toEqual(evicted);
});

test('a voided member keeps its room until the gang runs out of time', () => {
  const desk = new Desk([...TWO_NODES, ...gang('g', 2, '4'), sized('solo', '4')]);
  desk.ask('g0');
  desk.bind('g0');
  desk.edit('g1');
  expect(desk.ask('solo')).toEqual(NO_CPU);
  expect(desk.ask('g1')).toBe('n2');
  desk.pass(120_001);
  const reason = expect.stringContaining('Gang g was not bound within 120 s');
  expect(desk.ledger.claims.takeLapsed(9, desk.now)).toMatchObject([{ pod: { name: 'g1' }, reason }]);
  desk.edit('g1');
  expect([desk.ask('g1'), desk.ask('solo')]).toEqual([reason, 'n2']);
});

test('a voided member is not matched while the others may still be given up', () => {
  const desk = new Desk([...TWO_NODES, ...gang('g', 2, '4')]);
  desk.ask('g0');
  desk.edit('g1');
  expect(desk.ask('g1')).toBe('unknown');
});

test('a gang that loses a member before any is bound keeps nothing', () => {
  const desk = new Desk([...TWO_NODES, ...gang('g', 2, '4'), ...gang('h', 2, '4')]);
  desk.ask('g0');
  desk.delete('g1');
  desk.edit('g0');
  desk.pass(1000);
  desk.ask('g0');
  desk.ask('h0');
  expect(claimed(desk)).toEqual(['h0', 'h1']);
});

test('a partly bound gang goes first after recovery', () => {
  const desk = new Desk([...TWO_NODES, sized('solo', '4'), ...gang('g', 2, '4')]);
  desk.edit('g0', { spec: { nodeName: 'n1' } });
  expect(desk.decider.resumeGangs(desk.now)).toMatchObject([{ gang: 'g', claims: [{ node: 'n2' }] }]);
});

test('after the wait, the oldest gang that could ever fit keeps room as it frees', () => {
  const small = numbered('s', 4).map((name, index) => sized(name, '2', { nodeName: `n${1 + (index % 2)}` }));
  const desk = new Desk([
    ...TWO_NODES,
    ...small,
    ...gang('never', 3, '4'),
    ...gang('g', 2, '4'),
    sized('early', '2'),
    sized('late', '2'),
  ]);
  ['never0', 'g0', 'g1'].forEach((name) => desk.ask(name));
  desk.pass(299_000);
  desk.delete('s0');
  expect(desk.ask('early')).toBe('n1');
  desk.bind('early');
  // A tick judges one gang.
  desk.pass(1000);
  desk.pass(250);
  desk.delete('s1');
  expect([desk.ask('late'), desk.ask('g0')]).toEqual([
    NO_CPU,
    expect.stringContaining('Room is kept for this gang'),
  ]);
  desk.delete('s2', 's3', 'early');
  expect(desk.woken()).not.toContain('late');
  expect([desk.ask('g0'), desk.ask('g1')].sort()).toEqual(['n1', 'n2']);
});

test("a gang's claims last as long as the gang may take, however short the claim timeout", () => {
  const desk = new Desk([...TWO_NODES, ...gang('g', 2, '4')]);
  desk.ask('g0');
  desk.pass(119_999);
  expect(desk.ledger.claims.takeLapsed(9, desk.now)).toEqual([]);
  desk.pass(1);
  expect(desk.ledger.claims.takeLapsed(9, desk.now)).toHaveLength(2);
});

test('a fenced member keeps its reason while the others are fenced, so that no write voids the next start', () => {
  const desk = new Desk([...TWO_NODES, ...gang('g', 3, '2')]);
  desk.ask('g0');
  desk.pass(1000);
  const conditions = [
    { type: NAMES.fenceCondition, message: 'new' },
    { type: 'PodScheduled', message: 'Refused.' },
  ];
  desk.edit('g0', { status: { conditions } });
  desk.edit('g1');
  expect([desk.ask('g0'), desk.ask('g1')]).toEqual(['Refused.', 'Gang g is starting, and this pod follows.']);
});

test('a replacement may take the room that is kept for the favoured gang, which waits for its peers', () => {
  const desk = new Desk([...TWO_NODES, ...gang('b', 2, '4'), ...gang('a', 2, '4')]);
  desk.ask('b0');
  desk.bind('b0', 'b1');
  desk.ask('a0');
  desk.pass(301_000);
  desk.delete('b1');
  desk.put(sized('b2', '4', { annotations: inGang('b', 2) }));
  expect(desk.ask('b2')).toBe('n2');
});

test('the favoured gang takes room wherever it frees', () => {
  const held = [
    sized('x', '1', { nodeName: 'n1' }),
    sized('y', '1', { nodeName: 'n2' }),
    sized('z', '4', { nodeName: 'n3' }),
  ];
  const desk = new Desk([...TWO_NODES, node('n3'), ...held, ...gang('g', 2, '4'), sized('young', '4')]);
  desk.ask('g0');
  desk.pass(301_000);
  desk.delete('z');
  expect(desk.ask('young')).toContain('keep room for pods that waited first');
  desk.delete('y');
  expect([desk.ask('g0'), desk.ask('g1')].sort()).toEqual(['n2', 'n3']);
});

test('room that is kept behind a pod that never ends is given back for a while', () => {
  const desk = new Desk([
    ...TWO_NODES,
    sized('dns', '100m', { nodeName: 'n1' }),
    ...gang('g', 2, '4'),
    sized('p', '1'),
  ]);
  desk.ask('g0');
  desk.pass(301_000);
  expect(desk.ask('p')).toEqual(NO_CPU);
  desk.pass(1_800_001);
  expect(desk.woken()).toContain('p');
});

test('a starting gang costs its whole size, and is fenced rather than deleted', () => {
  const desk = new Desk([
    ...TWO_NODES,
    node('n3'),
    sized('solo', '4', { nodeName: 'n3' }),
    ...gang('g', 2, '4'),
  ]);
  desk.put(sized('hi', '4', { priority: 5 }), sized('hi2', '4', { priority: 5 }));
  ['g0', 'hi', 'hi2'].forEach((name) => desk.ask(name));
  expect(desk.evicted).toEqual(['solo']);
  expect(desk.ledger.claims.takeLapsed(9, desk.now).map(({ pod }) => pod.name)).toEqual(['g0', 'g1']);
});

const zoned = (name, zone) => node(name, { labels: { [ZONE]: zone } });
const memberOn = (name, nodeName) => sized(name, '4', { nodeName, annotations: inGang(name[0], 2) });

test.each([
  {
    name: 'spares a victim whom a later one makes needless',
    have: [
      node('n1', { allocatable: { cpu: '2' } }),
      node('n2'),
      sized('x', '2', { nodeName: 'n1' }),
      sized('y', '4', { nodeName: 'n2' }),
    ],
    cpu: '2',
    evicted: ['y'],
  },
  {
    name: 'breaks one gang and not two',
    have: [...['a0', 'b0', 'a1', 'b1'].flatMap((name) => [node(`n-${name}`), memberOn(name, `n-${name}`)])],
    evicted: ['a0', 'a1'],
  },
  {
    name: 'looks beyond the zone that has a little room',
    have: [
      zoned('a1', 'a'),
      zoned('b1', 'b'),
      zoned('b2', 'b'),
      sized('x', '4', { nodeName: 'b1' }),
      sized('y', '4', { nodeName: 'b2' }),
    ],
    options: { labels: { job: 'g' }, affinity: near(podTerm({ job: 'g' }, ZONE)) },
    evicted: ['x', 'y'],
  },
])('a preempting gang $name', ({ have, cpu = '4', options, evicted }) => {
  const desk = new Desk([...have, ...gang('g', 2, cpu, { priority: 5, ...options })]);
  desk.ask('g0');
  expect(desk.evicted.sort()).toEqual(evicted);
});
