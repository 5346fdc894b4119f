import { NAMES } from '@tender/contracts';
import {
  bindingOf,
  checkPods,
  eventually,
  isBinding,
  node,
  numbered,
  play,
  pod,
  priorityClass,
  type Match,
  type Rule,
  type TestCluster,
} from '@tender/harness';
import { conditionOf } from '@tender/kube-model';
import { expect } from 'vitest';
import { test } from './fixtures.js';

const WHOLE_NODE = { requests: { cpu: '4' } };

/** Such a write voids an old Binding too. Holding it back leaves the fence as the only protection. */
const isWaitReport: Match = ({ method, body }) =>
  method === 'PATCH' && body.includes('Unschedulable') && !body.includes(NAMES.fenceCondition);

async function startWithoutWaitReports(cluster: TestCluster) {
  const { proxy, kubeconfig } = await cluster.startProxy();
  return { proxy, reports: proxy.inject(isWaitReport, { kind: 'hold' }), tender: cluster.up({ kubeconfig }) };
}

async function release(held: Rule): Promise<void> {
  held.lift();
  await eventually(() => expect(held.caught.filter(({ status }) => status === undefined)).toEqual([]));
}

const fenceOf = async (cluster: TestCluster, name: string) =>
  conditionOf(await cluster.pod(name), NAMES.fenceCondition);

test('killed again and again while it fills too small a cluster, Tender fills every node exactly', async ({
  cluster,
}) => {
  const nodes = numbered('n', 20);
  const podsANode = 8;
  const everyNodeIsFull = async () => {
    const byNode = Object.groupBy(await cluster.pods(), ({ spec }) => spec.nodeName ?? '');
    expect(nodes.map((name) => byNode[name]?.length)).toEqual(nodes.map(() => podsANode));
  };
  const pods: string[] = [];
  // Each wave outranks the last, so that a successor gives claimed room to other pods.
  const addWave = async (rank: number) => {
    const priorityClassName = `rank${rank}`;
    const names = numbered(`${priorityClassName}-`, 75);
    pods.push(...names);
    await cluster.create(priorityClass(priorityClassName, rank));
    await Promise.all(
      names.map((name) => cluster.create(pod(name, { priorityClassName, requests: { cpu: '500m' } }))),
    );
  };
  await cluster.create(...nodes.map((name) => node(name)));

  const stragglers: Rule[] = [];
  for (const life of [0, 1]) {
    await addWave(life);
    const { proxy, tender } = await startWithoutWaitReports(cluster);
    let bindings = 0;
    const held = proxy.inject((request) => isBinding(request) && ++bindings > 8, { kind: 'hold' });
    await eventually(() => expect(held.caught).not.toEqual([]));
    await tender.stop('SIGKILL');
    // Some Bindings of the dead land before its successor counts, and some after everything.
    if (life % 2 === 1) held.lift();
    else stragglers.push(held);
  }
  await addWave(2);
  const { reports } = await startWithoutWaitReports(cluster);
  await eventually(everyNodeIsFull);
  await Promise.all(stragglers.map(release));
  await everyNodeIsFull();

  reports.lift();
  const perNode = nodes.map(() => podsANode);
  await play(cluster, [{ expectBound: { of: pods, count: nodes.length * podsANode, perNode } }]);
});

test.for(['SIGKILL', 'SIGTERM'] as const)(
  'a Binding that is held up across a %s never lands on room that was given away since',
  async (signal, { cluster }) => {
    const { proxy, kubeconfig } = await cluster.startProxy();
    const held = proxy.inject(bindingOf('early'), { kind: 'hold' });
    await cluster.create(node('n1'), priorityClass('high', 1000), pod('early', WHOLE_NODE));
    const first = cluster.up({ kubeconfig });
    await eventually(() => expect(held.caught).toHaveLength(1));
    await first.stop(signal);

    await cluster.create(pod('urgent', { priorityClassName: 'high', ...WHOLE_NODE }));
    const { proxy: nextProxy, reports } = await startWithoutWaitReports(cluster);
    // The new binder may find the old order in the stream, and rightly bind the pod before recovery begins.
    const repeats = nextProxy.inject(bindingOf('early'), { kind: 'hold' });
    await eventually(() => checkPods(cluster, { urgent: 'n1' }));
    await release(held);
    await release(repeats);

    expect(held.caught.map(({ status }) => status)).toEqual([409]);
    reports.lift();
    await play(cluster, [{ expect: { early: 'waits', urgent: 'n1' } }]);
  },
);

test.for(['its leader runs', 'its leader is dead', 'its leader is dead and NATS is wiped'])(
  'a Lease that is deleted while %s does not spare the fence',
  async (when, { cluster }) => {
    const { proxy, tender } = await startWithoutWaitReports(cluster);
    const held = proxy.inject(bindingOf('early'), { kind: 'hold' });
    await cluster.create(node('n1'), priorityClass('high', 1000), pod('early', WHOLE_NODE));
    await eventually(() => expect(held.caught).toHaveLength(1));
    // With the stream gone too, this pod is the only sign of a predecessor.
    if (when.endsWith('wiped')) {
      await cluster.create(pod('placed'));
      await eventually(() => checkPods(cluster, { placed: 'n1' }));
    }
    await cluster.create(
      pod('urgent', { priorityClassName: 'high', preemptionPolicy: 'Never', ...WHOLE_NODE }),
    );

    if (when.includes('dead')) await tender.stop('SIGKILL');
    if (when.endsWith('wiped')) await cluster.loseNats();
    await cluster.kube.delete('/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/tender-offers');
    if (when.includes('dead'))
      (await startWithoutWaitReports(cluster)).proxy.inject(bindingOf('early'), { kind: 'hold' });

    await eventually(() => checkPods(cluster, { urgent: 'n1' }));
    await release(held);
    expect(held.caught.map(({ status }) => status)).toEqual([409]);
  },
);

test('a clean stop spares pending pods the fence, and a kill does not, even where status writes are refused', async ({
  cluster,
}) => {
  await cluster.create(
    pod('ours', { namespace: 'kube-public' }),
    pod('guarded'),
    pod('gated', { schedulingGates: [{ name: 'example.com/gate' }] }),
    pod('theirs', { schedulerName: 'default-scheduler' }),
  );
  const first = await cluster.up().ready();
  expect(await first.stop('SIGTERM')).toBe(0);

  const second = await cluster.up().ready();
  expect(await fenceOf(cluster, 'kube-public/ours')).toBeUndefined();

  await second.stop('SIGKILL');
  const { proxy, kubeconfig } = await cluster.startProxy();
  proxy.inject(({ url }) => url.pathname.endsWith('/guarded/status'), { kind: 'answer', status: 403 });
  const third = await cluster.up({ kubeconfig }).ready();
  expect((await cluster.pod('guarded')).metadata.annotations).toHaveProperty([NAMES.fenceAnnotation]);
  expect(await fenceOf(cluster, 'kube-public/ours')).toBeDefined();
  expect(third.output).toContain('fencing pending pods');
  await play(cluster, [{ expect: { 'kube-public/ours': 'waits', gated: 'untouched', theirs: 'untouched' } }]);
});

test('a recovery that cannot finish fails at its deadline, says why, and binds nothing', async ({
  cluster,
}) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const listsAllPods: Match = ({ url }) =>
    url.pathname === '/api/v1/pods' && !url.searchParams.has('fieldSelector');
  proxy.inject(listsAllPods, { kind: 'answer', status: 500 });
  await cluster.create(node('n1'), pod('a'));

  const tender = cluster.up({ kubeconfig, flags: ['--recovery-timeout', '5s'] });

  expect(await tender.exited()).toBe(1);
  expect(tender.output).toContain('still recovering');
  expect(tender.output).toMatch(/recovery did not finish in 5 s.*\/api\/v1\/pods.*HTTP 500/);
  expect(tender.output).not.toContain('tender is ready');
  await checkPods(cluster, { a: 'untouched' });
});
