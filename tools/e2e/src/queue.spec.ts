import { bindingOf, eventually, node, play, pod, priorityClass, settled, type Step } from '@tender/harness';
import { conditionOf } from '@tender/kube-model';
import { expect } from 'vitest';
import { exhaustBackoff } from './backoff.js';
import { test } from './fixtures.js';

const WHOLE_NODE = { requests: { cpu: '4' } };
/** The API server adds these to every pod, and an edit must keep them. */
const USUAL_TOLERATIONS = ['not-ready', 'unreachable'].map((state) => ({
  key: `node.kubernetes.io/${state}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));

test('a backlog is served by priority, then by arrival', async ({ cluster }) => {
  const ranked = (name: string, priorityClassName?: string) => pod(name, { priorityClassName });
  await cluster.create(
    node('n1', { allocatable: { pods: '1' } }),
    priorityClass('high', 1000),
    priorityClass('low', -5),
    // The names run against the order of arrival, since a list comes sorted by name.
    ranked('z-low', 'low'),
    ranked('y-plain'),
    ranked('x-high', 'high'),
    ranked('w-plain'),
    ranked('v-high', 'high'),
  );
  await cluster.up().ready();

  const line = ['x-high', 'v-high', 'y-plain', 'w-plain', 'z-low'];
  await play(
    cluster,
    line.flatMap((name, place): Step[] => [
      { expectBound: { of: line.slice(place), count: 1 } },
      { expect: { [name]: 'n1' } },
      { delete: { pod: name } },
    ]),
  );
});

test('a pod that fits nowhere blocks nobody behind it', async ({ cluster }) => {
  await cluster.create(
    node('n1'),
    priorityClass('high', 1000),
    pod('huge', { priorityClassName: 'high', requests: { cpu: '5' } }),
    pod('small', WHOLE_NODE),
  );
  await cluster.up().ready();
  await play(cluster, [{ expect: { huge: 'waits', small: 'n1' } }]);
});

test.for<{ name: string; cure: Step; on: string }>([
  { name: 'a new node', cure: { create: [node('new')] }, on: 'new' },
  { name: 'a pod that leaves', cure: { delete: { pod: 'holder' } }, on: 'full' },
  {
    name: 'an edit of the pod',
    cure: { patch: { pod: 'a', with: { spec: { tolerations: [...USUAL_TOLERATIONS, { key: 'k' }] } } } },
    on: 'tainted',
  },
])('$name cuts the backoff short', async ({ cure, on }, { cluster }) => {
  await cluster.create(
    node('full'),
    node('tainted', { taints: [{ key: 'k', effect: 'NoSchedule' }] }),
    pod('holder', { nodeName: 'full', ...WHOLE_NODE }),
    pod('a', WHOLE_NODE),
  );
  await cluster.up().ready();
  await exhaustBackoff(cluster, 'a');

  await play(cluster, [cure, { expect: { a: on } }]);
});

test('a deleted pod frees its claim, and its Binding misses a namesake', async ({ cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const held = proxy.inject(bindingOf('a'), { kind: 'hold' });
  await cluster.create(node('n1'), pod('a', WHOLE_NODE), pod('b', WHOLE_NODE));
  await cluster.up({ kubeconfig, flags: ['--claim-timeout', '1h'] }).ready();
  await eventually(async () => expect(await cluster.reasonOf('b')).toContain('Insufficient cpu'));
  await eventually(() => expect(held.caught).toHaveLength(1));

  await play(cluster, [
    { delete: { pod: 'a' } },
    { expect: { b: 'n1' } },
    { create: [pod('a', WHOLE_NODE)] },
  ]);
  held.lift();

  await eventually(() => expect(held.caught[0]?.status).toBe(409));
  await play(cluster, [{ expect: { a: 'waits' } }, { delete: { pod: 'a' } }]);
  await eventually(async () => expect(await cluster.metric('tender_queue_pods')).toBe(0));
});

test('a pod is told why it waits, and then where it went', async ({ cluster }) => {
  const message = '0/1 nodes are available: 1 Insufficient cpu.';
  const events = async () =>
    (await cluster.eventsOf('a')).map(({ type, reason, message, reportingComponent }) =>
      [reportingComponent, type, reason, message].join(' | '),
    );
  await cluster.create(node('n1'), pod('holder', { nodeName: 'n1', ...WHOLE_NODE }), pod('a', WHOLE_NODE));
  await cluster.up().ready();

  const failed = `tender | Warning | FailedScheduling | ${message}`;
  await eventually(async () => expect(await events()).toEqual([expect.stringContaining(failed)]));
  expect(conditionOf(await cluster.pod('a'), 'PodScheduled')).toMatchObject({
    status: 'False',
    reason: 'Unschedulable',
    message: expect.stringContaining(message),
    observedGeneration: 1,
    lastTransitionTime: expect.any(String),
  });

  await cluster.delete({ pod: 'holder' });
  await eventually(async () =>
    expect((await events()).sort()).toEqual([
      'tender | Normal | Scheduled | Successfully assigned default/a to n1',
      expect.stringContaining(failed),
    ]),
  );
  expect(conditionOf(await cluster.pod('a'), 'PodScheduled')?.status).toBe('True');
});

test('a condition is written again only when its message changes', async ({ cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const writes = () => proxy.exchanges.filter(({ url }) => url.pathname.endsWith('/pods/a/status'));
  await cluster.create(node('n1', { unschedulable: true }), pod('a'));
  const first = await cluster.up({ kubeconfig }).ready();
  await exhaustBackoff(cluster, 'a');
  await first.stop();
  await cluster.up({ kubeconfig }).ready();
  await settled(cluster);
  expect(writes()).toHaveLength(1);

  await play(cluster, [
    { create: [node('n2', { unschedulable: true })] },
    { patch: { pod: 'a', with: { metadata: { labels: { edited: 'yes' } } } } },
    { expectReason: { a: '0/2 nodes are available' } },
  ]);
});
