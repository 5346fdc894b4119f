// The end of a namespace: by default, with no stock controller, and then with Tender in its place.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { msSince, now } from '@tender/async';
import { NAMES, traceIdOf } from '@tender/contracts';
import {
  bindingOf,
  container,
  customKind,
  DEAD_API,
  DEAD_API_PATH,
  eventually,
  inGang,
  isWatch,
  namespace,
  node,
  pod,
  skipWithout,
  startControllers,
  stopControllers,
  TenderProcess,
} from '@tender/harness';
import { EventRecorder, ignoring } from '@tender/kube';
import { conditionOf } from '@tender/kube-model';
import { startJaeger } from '@tender/sandbox';
import { expect, vi } from 'vitest';
import { test } from './fixtures.js';

const HOLD = ['example.com/hold'];
const RELEASE = { metadata: { finalizers: null } };
const REPLACE = ['--replace-controllers'];
const PASSES = 'tender_namespaces_pass_seconds_count';

const at = (name, rest = '') => ({ path: `/api/v1/namespaces/${name}${rest}` });
const object = (kind, space, name, metadata = {}, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { namespace: space, name, ...metadata },
});
const request = (method, ending) => (one) => one.method === method && one.url.pathname.endsWith(ending);
const caught = (rule, count = 1) =>
  eventually(() => expect(rule.caught.length).toBeGreaterThanOrEqual(count));

function toolsFor(cluster) {
  const find = ({ path }) => cluster.kube.get(path).catch(ignoring(404));
  return {
    find,
    goes: (target) => eventually(async () => expect(await find(target)).toBeUndefined()),
    has: (name, expected) => eventually(async () => expect(await cluster.pod(name)).toMatchObject(expected)),
    /** Waits until exactly these conditions are true. */
    heldBy: (name, messages) =>
      eventually(async () => {
        const { phase, conditions } = (await find(at(name))).status;
        const raised = conditions.filter(({ status }) => status === 'True');
        expect(Object.fromEntries(raised.map(({ reason, message }) => [reason, message]))).toEqual(messages);
        expect([phase, conditions.length]).toEqual(['Terminating', 5]);
      }),
  };
}

/** The paths and contents of all that a simulated host keeps. */
function diskOf(cluster, host) {
  return readdirSync(cluster.hostFolder(host), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => `${name} ${readFileSync(join(parentPath, name), 'utf8')}`)
    .join('\n');
}

test('by default its pods lose their room and leave the lent hosts, and nothing else is touched', async ({
  cluster,
}) => {
  const { find, goes, has } = toolsFor(cluster);
  const lent = (name, host, { simulate = {}, ...options } = {}) =>
    pod(name, {
      namespace: 'lab',
      tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
      nodeSelector: { 'kubernetes.io/hostname': host },
      annotations: Object.fromEntries(
        Object.entries(simulate).map(([key, value]) => [`scheduling.tender/simulate-${key}`, value]),
      ),
      ...options,
    });
  const env = [{ name: 'KEY', valueFrom: { secretKeyRef: { name: 'key', key: 'key' } } }];
  const { proxy, kubeconfig } = await cluster.startProxy();
  // No claim ends by its age here.
  const tender = cluster.up({ kubeconfig, flags: ['--claim-timeout', '10m', '--gang-timeout', '10m'] });
  await cluster.lend('attic');
  const shed = await cluster.lend('shed');
  await cluster.create(
    namespace('lab'),
    node('n1'),
    { ...object('Secret', 'lab', 'key'), stringData: { key: 'open sesame' } },
    lent('web', 'attic', { containers: [container('app', {}, { env })] }),
    lent('slow', 'attic', { terminationGracePeriodSeconds: 3600, simulate: { 'stop-after': '1h' } }),
    lent('held', 'attic', { finalizers: HOLD }),
    lent('done', 'attic', { finalizers: HOLD, restartPolicy: 'Never', simulate: { 'run-for': '100ms' } }),
    lent('away', 'shed', { finalizers: HOLD }),
    lent('bystander', 'attic', { namespace: 'default' }),
    pod('at-home', { namespace: 'lab' }),
    pod('foreign', { namespace: 'lab', schedulerName: 'other', nodeName: 'attic' }),
  );
  for (const name of ['lab/web', 'lab/slow', 'lab/held', 'lab/away', 'bystander'])
    await has(name, { status: { phase: 'Running' } });
  await has('lab/done', { status: { phase: 'Succeeded' } });
  await has('lab/at-home', { spec: { nodeName: 'n1' } });

  const members = ['g0', 'g1'];
  const bindings = proxy.inject((one) => [...members, 'launched'].some((name) => bindingOf(name)(one)), {
    kind: 'hold',
  });
  await cluster.create(
    lent('launched', 'attic'),
    ...members.map((name) =>
      pod(name, { namespace: 'lab', annotations: inGang('g', 2), requests: { cpu: '2' } }),
    ),
  );
  await caught(bindings, 3);
  await cluster.create(pod('next', { requests: { cpu: '4' } }));
  await eventually(async () => expect(await cluster.reasonOf('next')).toContain('Insufficient cpu'));
  const pods = Object.fromEntries((await cluster.pods()).map((one) => [one.metadata.name, one]));
  const onDisk = (host) =>
    Object.keys(pods).filter((name) => diskOf(cluster, host).includes(pods[name].metadata.uid));
  await eventually(() =>
    expect(onDisk('attic').sort()).toEqual(['bystander', 'done', 'held', 'launched', 'slow', 'web']),
  );
  await shed.stop('SIGKILL');
  expect(await tender.metric(PASSES)).toBeUndefined();

  await cluster.delete(at('lab'));
  const reason = 'The namespace lab is being deleted, so its pods are not placed.';
  await has('next', { spec: { nodeName: 'n1' } });
  for (const name of [...members, 'launched']) {
    await eventually(async () => expect(await cluster.reasonOf(`lab/${name}`)).toBe(reason));
    expect(conditionOf(await cluster.pod(`lab/${name}`), NAMES.fenceCondition)).toBeDefined();
  }
  const why = new TenderProcess(['why', 'lab/g0', '--data-dir', cluster.servers.folder('tender')]);
  await why.says(new RegExp(`^lab/g0: ${reason}`));

  await goes(at('lab', '/pods/web'));
  await eventually(() => expect(onDisk('attic').sort()).toEqual(['bystander', 'slow']));
  await has('lab/slow', { metadata: { deletionGracePeriodSeconds: 3600 }, status: { phase: 'Running' } });
  await has('lab/held', { metadata: { finalizers: HOLD }, status: { phase: 'Succeeded' } });
  expect(onDisk('shed')).toEqual(['away']);
  await cluster.lend('shed');
  await eventually(() => expect(onDisk('shed')).toEqual([]));

  await eventually(async () => expect(await tender.metric(PASSES)).toBeGreaterThan(1));
  expect(await tender.metric('tender_namespaces_lent_pods_deleted_total')).toBe(5);
  for (const name of ['at-home', 'foreign'])
    expect((await cluster.pod(`lab/${name}`)).metadata).toEqual(pods[name].metadata);
  expect(await find(at('lab', '/secrets/key'))).toBeDefined();
  const { metadata, spec, status } = await find(at('lab'));
  expect([metadata.finalizers, spec, status]).toEqual([
    undefined,
    { finalizers: ['kubernetes'] },
    { phase: 'Terminating' },
  ]);
});

test('with --replace-controllers each namespace ends, or says what holds it up', async ({
  cluster,
  skip,
}) => {
  await skipWithout(skip, 'jaeger-all-in-one');
  const { find, goes, heldBy } = toolsFor(cluster);
  const jaeger = await startJaeger(cluster.servers);
  const { proxy, kubeconfig } = await cluster.startProxy();
  const variables = { OTEL_EXPORTER_ZIPKIN_ENDPOINT: jaeger.zipkinUrl, OTEL_BSP_SCHEDULE_DELAY: '100' };
  const tender = await cluster.run('namespaces', { kubeconfig, variables, flags: REPLACE }).ready();
  const names = ['plain', 'pods', 'custom', 'refused', 'one-by-one', 'hanging', 'raced', 'reborn'];
  await cluster.create(
    // The group prefers v2, which has no relics.
    customKind('Widget', 'widgets', ['v1', 'v2']),
    customKind('Relic', 'relics'),
    ...names.map((name) => namespace(name)),
    { ...namespace('shared'), spec: { finalizers: HOLD } },
    namespace('alive'),
    ...[...names, 'shared', 'alive'].map((name) => object('ConfigMap', name, 'settings')),
    object('ConfigMap', 'refused', 'guarded'),
    object('Secret', 'one-by-one', 'unlisted'),
    pod('web', { namespace: 'plain' }),
    pod('held', { namespace: 'pods', finalizers: HOLD }),
    pod('bound', { namespace: 'pods', nodeName: 'n1', terminationGracePeriodSeconds: 3600 }),
  );
  await eventually(() => cluster.create(object('Relic', 'plain', 'old', {}, 'example.com/v1')));
  await eventually(() =>
    cluster.create(object('Widget', 'custom', 'w', { finalizers: HOLD }, 'example.com/v2')),
  );
  const { uid } = (await find(at('plain'))).metadata;

  const denials = ['/refused/configmaps', '/refused/configmaps/guarded'].map((ending) =>
    proxy.inject(request('DELETE', ending), { kind: 'answer', status: 403 }),
  );
  proxy.inject(request('DELETE', '/one-by-one/configmaps'), { kind: 'answer', status: 405 });
  proxy.inject(request('GET', '/one-by-one/secrets'), { kind: 'answer', status: 404 });
  const hang = proxy.inject(request('DELETE', '/hanging/configmaps'), { kind: 'hold' });
  const finalize = proxy.inject(request('PUT', '/raced/finalize'), { kind: 'hold' }, 1);
  const look = proxy.inject(request('GET', '/reborn/configmaps'), { kind: 'hold' });
  const deletedAt = now();
  for (const name of [...names, 'shared']) await cluster.delete(at(name));

  await goes(at('plain'));
  expect(msSince(deletedAt), 'the wait for late creates').toBeGreaterThanOrEqual(5000);
  await goes(at('one-by-one'));
  expect(proxy.exchanges.filter(request('GET', '/plain/cronjobs')), 'a kind that nobody uses').toEqual([]);
  for (const path of [
    '/apis/example.com/v1/namespaces/plain/relics/old',
    at('plain', '/pods/web').path,
    at('one-by-one', '/configmaps/settings').path,
    at('one-by-one', '/secrets/unlisted').path,
  ])
    expect(await find({ path })).toBeUndefined();
  const deletes = proxy.exchanges.filter(
    ({ method, url }) => method === 'DELETE' && /\/plain\//.test(url.pathname),
  );
  expect(deletes.map(({ url }) => url.pathname.split('/').at(-1)).sort()).toEqual([
    'configmaps',
    'pods',
    'relics',
  ]);

  const finalizerRemains =
    'Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances';
  await heldBy('pods', {
    SomeResourcesRemain: 'Some resources are remaining: pods. has 2 resource instances',
    SomeFinalizersRemain: finalizerRemains,
  });
  expect(await find(at('pods', '/configmaps/settings'))).toBeDefined();
  expect((await cluster.pod('pods/bound')).metadata.deletionGracePeriodSeconds).toBe(3600);
  await heldBy('custom', {
    SomeResourcesRemain: 'Some resources are remaining: widgets.example.com has 1 resource instances',
    SomeFinalizersRemain: finalizerRemains,
  });
  await heldBy('refused', {
    ContentDeletionFailed: 'Failed to delete all resource types, 1 remaining: an injected fault (HTTP 403)',
  });
  expect(await find(at('refused', '/configmaps/settings'))).toBeUndefined();
  await eventually(async () => expect((await find(at('shared'))).spec.finalizers).toEqual(HOLD));
  await heldBy('shared', {});

  // Someone adds a finalizer while Tender's removal of its own is on the way.
  await caught(finalize);
  const raced = await find(at('raced'));
  await cluster.kube.replace(at('raced', '/finalize').path, {
    ...raced,
    spec: { finalizers: ['kubernetes', ...HOLD] },
  });
  finalize.lift();
  await eventually(async () => expect((await find(at('raced'))).spec.finalizers).toEqual(HOLD));
  expect(finalize.caught[0].status).toBe(409);

  // Someone forces a namespace out and makes it anew, in mid-pass and unseen by Tender's watch.
  await caught(look);
  const blind = proxy.inject(isWatch, { kind: 'hold' });
  proxy.cutWatches();
  await cluster.kube.replace(at('reborn', '/finalize').path, { ...(await find(at('reborn'))), spec: {} });
  await cluster.create(namespace('reborn'));
  look.lift();
  await eventually(async () => expect(await tender.metric(PASSES, { outcome: 'gone' })).toBe(1));
  blind.lift();

  for (const rule of [hang, ...denials]) rule.lift();
  await cluster.patch({ pod: 'pods/held' }, RELEASE);
  await cluster.delete({ pod: 'pods/bound' });
  await cluster.patch({ path: '/apis/example.com/v1/namespaces/custom/widgets/w' }, RELEASE);
  for (const name of ['pods', 'custom', 'refused', 'hanging']) await goes(at(name));
  for (const name of ['alive', 'reborn']) {
    expect((await find(at(name))).status).toEqual({ phase: 'Active' });
    expect(await find(at(name, '/configmaps/settings'))).toBeDefined();
  }

  await eventually(async () => {
    expect(await tender.metric(PASSES, { outcome: 'finalized' })).toBe(8);
    expect(await tender.metric('tender_namespaces_terminating')).toBe(2);
    const [{ spans }] = (await (await fetch(`${jaeger.uiUrl}/api/traces/${traceIdOf(uid)}`)).json()).data;
    const outcomes = spans.map(({ tags }) => tags.find(({ key }) => key === 'tender.outcome').value);
    expect(outcomes.sort()).toEqual(['finalized', 'waiting']);
  });
  expect(await tender.metric('tender_namespaces_stock_writes_total')).toBeUndefined();
});

test('a standby finishes what a killed leader began, but not while discovery is broken', async ({
  cluster,
}) => {
  const { find, goes, heldBy } = toolsFor(cluster);
  const flags = [...REPLACE, '--lease-duration', '4s'];
  const { proxy, kubeconfig } = await cluster.startProxy();
  const leader = await cluster.run('namespaces', { kubeconfig, flags }).ready();
  const midway = proxy.inject(request('GET', '/lab/secrets'), { kind: 'hold' });
  await cluster.create(
    namespace('lab'),
    object('ConfigMap', 'lab', 'settings'),
    object('Secret', 'lab', 'key'),
    DEAD_API,
  );
  await cluster.delete(at('lab'));
  const standby = await cluster.run('namespaces', { flags }).ready();
  expect((await standby.probe('/readyz')).text).toContain('namespaces: standby');
  await caught(midway);
  await goes(at('lab', '/configmaps/settings'));
  await leader.stop('SIGKILL');
  expect(await find(at('lab', '/secrets/key'))).toBeDefined();

  await heldBy('lab', {
    DiscoveryFailed: expect.stringMatching(/1 failing: .* dead\.example\.com\/v1: .*503/),
  });
  expect(await find(at('lab', '/secrets/key'))).toBeUndefined();
  await eventually(async () =>
    expect(await standby.metric(PASSES, { outcome: 'failed' })).toBeGreaterThan(1),
  );
  expect(await standby.metric('tender_namespaces_terminating', { failing: 'true' })).toBe(1);
  await cluster.delete({ path: DEAD_API_PATH });
  await goes(at('lab'));
});

test('it warns of a stock controller that is at work too', async ({ cluster }) => {
  await startControllers(cluster, 'namespace-controller');
  try {
    const tender = await cluster.run('namespaces', { flags: REPLACE }).ready();
    await cluster.create(namespace('lab'), pod('held', { namespace: 'lab', finalizers: HOLD }));
    await cluster.delete(at('lab'));
    await tender.says(/"level":"warn".*"namespace":"lab".*namespace controller is at work too/);
    expect(await tender.metric('tender_namespaces_stock_writes_total')).toBeGreaterThan(0);
  } finally {
    await stopControllers(cluster);
  }
});

test('an event in a namespace that is going or gone is dropped without a warning', async ({ cluster }) => {
  await cluster.create(namespace('lab'));
  await cluster.delete(at('lab'));
  await eventually(() =>
    expect(cluster.create(object('Secret', 'lab', 'late'))).rejects.toThrow('being terminated'),
  );
  const log = { warn: vi.fn() };
  const events = new EventRecorder(cluster.kube, { controller: 'tender', log, shouldYield: () => false });
  for (const [space, type] of [
    ['lab', 'Normal'],
    ['gone', 'Normal'],
    ['default', 'Invalid'],
  ]) {
    const about = { namespace: space, name: 'web', uid: 'web', version: '1' };
    events.record({ pod: about, type, reason: 'Tested', action: 'Testing', note: 'A note.' });
  }
  await events.close(60_000);
  expect(events.dropped).toBe(3);
  expect(log.warn.mock.calls.map(([about]) => about)).toEqual([{ pod: 'default/web' }]);
});
