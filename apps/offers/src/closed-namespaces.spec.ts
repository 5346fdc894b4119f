import { inGang, namespace, node, numbered, pod } from '@tender/harness';
import { expect, test } from 'vitest';
import { Desk } from './desk.fixture.js';
import { diagnose } from './inspect/diagnosis.js';

const REASON = 'The namespace lab is being deleted, so its pods are not placed.';
const DELETED = { metadata: { deletionTimestamp: '2030-01-01T00:00:00Z' } };
const sized = (name, cpu, options?) => pod(name, { requests: { cpu }, ...options });
const doomed = (name, cpu, options?) => sized(name, cpu, { namespace: 'lab', ...options });
const gang = (size, cpu) =>
  numbered('g', size).map((name) => doomed(name, cpu, { annotations: inGang('g', size) }));
const deskWith = (...manifests) => new Desk([namespace('lab'), node('n1'), ...manifests]);
const nominees = (desk) => [...desk.ledger.cluster.nodes.get('n1').nominees.keys()];

test('the claims of a gang are fenced, and hold their room until the watch ends them', () => {
  const desk = deskWith(...gang(2, '2'), sized('other', '4'));
  desk.ask('g0');
  desk.edit('lab', DELETED);
  const lapsed = desk.ledger.claims.takeLapsed(10, desk.now);
  expect(lapsed.map(({ pod, reason }) => [pod.name, reason])).toEqual([
    ['g0', REASON],
    ['g1', REASON],
  ]);
  expect(desk.ask('other')).toContain('Insufficient cpu');

  desk.edit('g0');
  desk.edit('g1');
  expect(desk.woken()).toContain('other');
  expect([desk.ask('g0'), desk.ask('other')]).toEqual([REASON, 'n1']);
});

test('room that is kept for a starving gang is given back for good', () => {
  const desk = deskWith(sized('job', '2', { nodeName: 'n1', restartPolicy: 'Never' }), ...gang(2, '2'));
  desk.ask('g0');
  desk.pass(400_000);
  expect(nominees(desk)).toEqual(['g0', 'g1']);

  desk.edit('lab', DELETED);
  desk.ask('g0');
  desk.pass(400_000);
  expect([nominees(desk), desk.ledger.gangs.favoured]).toEqual([[], undefined]);
});

test('nothing is evicted for such a pod, and a preemptor loses its nomination', () => {
  const low = (name) => sized(name, '2', { nodeName: 'n1' });
  const desk = deskWith(
    low('a'),
    low('b'),
    ...['first', 'second'].map((name) => doomed(name, '2', { priority: 9 })),
  );
  expect(desk.decide('first').verdict.nominatedNode).toBe('n1');
  desk.woken();

  desk.edit('lab', DELETED);
  expect([nominees(desk), desk.woken()]).toEqual([[], ['first', 'second']]);
  expect(desk.decide('first').verdict).toEqual({ kind: 'waits', message: REASON });
  expect([desk.ask('second'), desk.evicted.length]).toEqual([REASON, 1]);
});

test.each(['pod', 'namespace'])('a new ledger that lists the %s first restores no nomination', (first) => {
  const closed = { ...namespace('lab'), metadata: { name: 'lab', ...DELETED.metadata } };
  const nominee = doomed('p', '4', { status: { nominatedNodeName: 'n1' } });
  const desk = new Desk([node('n1'), ...(first === 'pod' ? [nominee, closed] : [closed, nominee])]);
  expect(nominees(desk)).toEqual([]);
});

test('the namespace is the reason, even for a gang that is incomplete', () => {
  const desk = deskWith(gang(2, '1')[0]);
  desk.edit('lab', DELETED);
  expect(diagnose(desk.ledger, desk.ledger.pending.get('g0'), desk.now)).toEqual({ summary: REASON });
});

test('a namesake of the namespace is open', () => {
  const desk = deskWith(doomed('p', '1'));
  desk.edit('lab', DELETED);
  desk.woken();
  expect(desk.ask('p')).toBe(REASON);
  desk.put({ kind: 'Namespace', metadata: { name: 'lab', uid: 'new' } });
  expect([desk.woken(), desk.ask('p')]).toEqual([['p'], 'n1']);
});
