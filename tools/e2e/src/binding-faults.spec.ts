import { NAMES } from '@tender/contracts';
import { bindingOf, eventually, node, play, pod, type Fault, type TestCluster } from '@tender/harness';
import { conditionOf } from '@tender/kube-model';
import { expect } from 'vitest';
import { test } from './fixtures.js';

const HALF_A_NODE = { requests: { cpu: '2' } };
const WHOLE_NODE = { requests: { cpu: '4' } };
const answer = (status: number, retryAfterSeconds?: number): Fault => ({
  kind: 'answer',
  status,
  retryAfterSeconds,
});

/** So that no test passes merely because a forgotten claim ran out. */
const NO_CLAIM_TIMEOUT = ['--claim-timeout', '1h'];

async function isFenced(cluster: TestCluster, name: string): Promise<boolean> {
  return conditionOf(await cluster.pod(name), NAMES.fenceCondition) !== undefined;
}

test.for<{ name: string; fault: Fault; times: number; fenced: boolean }>([
  { name: 'a 404', fault: answer(404), times: 1, fenced: true },
  { name: 'a 409', fault: answer(409), times: 1, fenced: true },
  { name: 'a 429', fault: answer(429, 1), times: 1, fenced: false },
  { name: 'a few 500s', fault: answer(500), times: 2, fenced: false },
  { name: 'more 503s than one claim is worth', fault: answer(503), times: 7, fenced: true },
  { name: 'a lost reply', fault: { kind: 'drop-reply' }, times: 1, fenced: false },
])('after $name the pod is bound, and counted once', async ({ fault, times, fenced }, { cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const { caught } = proxy.inject(bindingOf('a'), fault, times);
  await cluster.up({ kubeconfig, flags: NO_CLAIM_TIMEOUT }).ready();

  await play(cluster, [
    { create: [node('n1'), pod('a', HALF_A_NODE)] },
    { expect: { a: 'n1' } },
    { create: [pod('b', HALF_A_NODE), pod('c', { requests: { cpu: '1m' } })] },
    { expect: { b: 'n1', c: 'waits' } },
  ]);

  expect(caught).toHaveLength(times);
  expect(await isFenced(cluster, 'a')).toBe(fenced);
  await eventually(async () =>
    expect((await cluster.eventsOf('a')).filter(({ reason }) => reason === 'Scheduled')).toHaveLength(1),
  );
});

test('a pod whose Binding is always forbidden says so, and gives its room to others', async ({ cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const forbidden = proxy.inject(bindingOf('a'), answer(403));
  await cluster.create(node('n1'), pod('a', WHOLE_NODE));
  await cluster.up({ kubeconfig, flags: NO_CLAIM_TIMEOUT }).ready();
  await play(cluster, [{ expectReason: { a: 'The Binding to n1 failed: an injected fault (HTTP 403)' } }]);
  await eventually(async () =>
    expect(await cluster.eventsOf('a')).toContainEqual(
      expect.objectContaining({ reason: 'FailedScheduling', message: expect.stringContaining('HTTP 403') }),
    ),
  );

  await play(cluster, [{ create: [pod('b', WHOLE_NODE)] }, { expect: { a: 'waits', b: 'n1' } }]);

  forbidden.lift();
  await play(cluster, [{ delete: { pod: 'b' } }, { expect: { a: 'n1' } }]);
});

test('an edit voids the claim, and the pod is bound by a new one', async ({ cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const held = proxy.inject(bindingOf('a'), { kind: 'hold' }, 1);
  await cluster.create(node('n1'), pod('a', WHOLE_NODE));
  await cluster.up({ kubeconfig, flags: NO_CLAIM_TIMEOUT }).ready();
  await eventually(() => expect(held.caught).toHaveLength(1));

  await play(cluster, [
    { patch: { pod: 'a', with: { metadata: { labels: { edited: 'yes' } } } } },
    { expect: { a: 'n1' } },
  ]);

  held.lift();
  await eventually(() => expect(held.caught[0]?.status).toBe(409));
});

test('a claim that no binder takes is fenced, and a binder that comes later binds the pod', async ({
  cluster,
}) => {
  await cluster.create(node('n1'), pod('a', WHOLE_NODE));
  const [offers] = await Promise.all([
    cluster.run('offers', { flags: ['--claim-timeout', '1s'] }).ready(),
    cluster.run('queue').ready(),
  ]);

  await eventually(async () => expect(await cluster.reasonOf('a')).toContain('no binder bound it in time'));
  expect(await isFenced(cluster, 'a')).toBe(true);
  expect(await offers.metric('tender_offers_stuck_claims_total')).toBeGreaterThan(0);

  await cluster.run('binder').ready();
  await play(cluster, [
    { expect: { a: 'n1' } },
    { create: [pod('b', WHOLE_NODE)] },
    { expect: { b: 'waits' } },
  ]);
});

test('the order of a binder that was killed goes to another', async ({ cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const held = proxy.inject(bindingOf('a'), { kind: 'hold' });
  await cluster.create(node('n1'), pod('a', WHOLE_NODE));
  const [doomed] = await Promise.all([
    cluster.run('binder', { kubeconfig }).ready(),
    cluster.run('offers', { flags: NO_CLAIM_TIMEOUT }).ready(),
    cluster.run('queue').ready(),
  ]);
  await eventually(() => expect(held.caught).not.toEqual([]));

  await doomed.stop('SIGKILL');
  await cluster.run('binder').ready();

  await play(cluster, [{ expect: { a: 'n1' } }]);
  expect(await isFenced(cluster, 'a')).toBe(false);
});
