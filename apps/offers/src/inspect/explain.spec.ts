import { Explanation } from '@tender/contracts';
import { inGang, mount, node, pod, storageClass, volume, volumeClaim } from '@tender/harness';
import { expect, test } from 'vitest';
import { Desk } from '../desk.fixture.js';
import { explain } from './explain.js';
import { PodDirectory } from './pod-directory.js';

const cpu = (amount) => ({ requests: { cpu: amount } });
const scheduledAt = (ms) => ({
  conditions: [{ type: 'PodScheduled', status: 'True', lastTransitionTime: new Date(ms).toISOString() }],
});

function why(desk, uid, directory = new PodDirectory()) {
  directory.observe(desk.objects.get(uid), desk.now);
  return Explanation.parse(
    explain({ ledger: desk.ledger, directory, schedulerName: 'tender' }, uid, desk.now),
  );
}

test.each([
  [{ schedulingGates: [{ name: 'quota' }] }, 'Gated', 'scheduling gates are removed: quota.'],
  [{ schedulerName: 'other' }, 'Foreign', 'belongs to the scheduler other.'],
  [{ nodeName: 'n', status: { phase: 'Failed' } }, 'Failed', 'finished on n with the phase Failed'],
  [{ nodeName: 'n' }, 'Bound', 'created on n, so no scheduler placed it'],
  [{ nodeName: 'n', status: scheduledAt(3000) }, 'Bound', 'bound to n about 3 s after its creation'],
  [{}, 'Queued', 'fits on n now'],
])('a pod with %j is %s', (options, state, summary) => {
  expect(why(new Desk([node('n'), pod('p', options)]), 'p')).toMatchObject({
    pod: { state },
    summary: expect.stringContaining(summary),
  });
});

test('a pod that is being deleted says so', () => {
  const desk = new Desk([node('n'), pod('p', { nodeName: 'n' })]);
  desk.edit('p', { metadata: { deletionTimestamp: new Date(0).toISOString() } });
  expect(why(desk, 'p').summary).toBe('It is being deleted from n.');
});

test.each([
  { statedMs: 0, took: { ms: 37, witnessed: true } },
  { statedMs: 60_000, took: { ms: 60_000, witnessed: false } },
])('a witnessed time counts unless the pod contradicts it: $statedMs', ({ statedMs, took }) => {
  const desk = new Desk([node('n'), pod('p')]);
  const directory = new PodDirectory();
  directory.markListed();
  why(desk, 'p', directory);
  desk.pass(37);
  desk.edit('p', { spec: { nodeName: 'n' }, status: scheduledAt(statedMs) });
  expect(why(desk, 'p', directory).pod.took).toEqual(took);
});

test('a preemptor names its node and the victims that are left', () => {
  const victims = ['a', 'b'].map((name) => pod(name, { nodeName: 'n', ...cpu('2') }));
  const desk = new Desk([node('n'), ...victims, pod('p', { priority: 10, ...cpu('4') })]);
  expect(why(desk, 'p').victims.count).toBe(2);
  expect(desk.ledger.cluster.nominationOf('p')).toBeUndefined();
  desk.ask('p');
  desk.delete('a');
  expect(why(desk, 'p')).toMatchObject({
    pod: { state: 'Preempting', node: 'n' },
    victims: { count: 1, names: ['default/b'] },
  });
});

test("a gang's stuck member is judged with the others in place, and the ledger stays as it was", () => {
  const annotations = inGang('g', 2);
  const desk = new Desk([
    node('n'),
    pod('large', { annotations, ...cpu('3') }),
    pod('small', { annotations, ...cpu('2') }),
  ]);
  expect(why(desk, 'large')).toMatchObject({
    gang: { state: 'Waiting', members: 2, size: 2 },
    misses: { pod: 'small', nearest: [{ node: 'n', reasons: ['needs 2 cpu, 1 free'] }] },
  });
  expect(desk.ledger.cluster.nodes.get('n').pods.size).toBe(0);
});

test('a claim says whether it waits for volumes, its gang or a binder', () => {
  const annotations = inGang('g', 2);
  const desk = new Desk([
    ...[node('n'), storageClass(), volume('disk'), volumeClaim('data')],
    ...[pod('a', { annotations, volumes: [mount('data')] }), pod('b', { annotations }), pod('c')],
  ]);
  desk.ask('a');
  desk.ask('c');
  expect(['a', 'b', 'c'].map((uid) => why(desk, uid).summary)).toEqual([
    'It has room on n, and waits for its volume claims to be bound: data.',
    'It has room on n, and waits for the volumes of other members of gang g.',
    'It has room on n, and waits for a binder to post its Binding.',
  ]);
});
