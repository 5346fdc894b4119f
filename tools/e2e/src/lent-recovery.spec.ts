// The life of pods on simulated lent hosts, and what becomes of them when a part fails or the host is taken back.
import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sleep } from '@tender/async';
import { NAMES } from '@tender/contracts';
import {
  bindingOf,
  container,
  eventually,
  job,
  pod,
  startControllers,
  startKubeScheduler,
  stopControllers,
  TenderProcess,
  type PodOptions,
  type TestCluster,
} from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { ignoring, listAll } from '@tender/kube';
import { conditionOf, type Node } from '@tender/kube-model';
import { startNats } from '@tender/sandbox';
import { expect } from 'vitest';
import { test } from './fixtures.js';

const HOST_TIMEOUT_MS = 5000;
const IMPATIENT = { flags: ['--host-timeout', `${HOST_TIMEOUT_MS}ms`] };
const WHOLE_HOST = { requests: { cpu: '4' } };
const DISRUPTED = { type: 'DisruptionTarget', status: 'True' };

interface Options extends PodOptions {
  readonly on?: string;
  readonly simulate?: Record<string, string>;
}

function lentPod(name: string, { on, simulate = {}, ...options }: Options = {}) {
  const script = Object.entries(simulate).map(([key, value]) => [`scheduling.tender/simulate-${key}`, value]);
  return pod(name, {
    tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
    nodeSelector: on ? { 'kubernetes.io/hostname': on } : undefined,
    annotations: Object.fromEntries(script),
    ...options,
  });
}

function workload(kind: string, name: string, { spec }: { spec?: unknown }) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template },
  };
}

function toolsFor(cluster: TestCluster) {
  const has = (name: string, status: object) =>
    eventually(async () => {
      const found = await cluster.pod(name);
      expect(found.status).toMatchObject(status);
      return found;
    });
  const runs = (name: string) => has(name, { phase: 'Running' });
  const findNode = (name: string) => cluster.kube.get<Node>(`/api/v1/nodes/${name}`).catch(ignoring(404));
  return {
    has,
    runs,
    findNode,
    async start(name: string, options?: Options) {
      await cluster.create(lentPod(name, options));
      return runs(name);
    },
    fails: (name: string, reason: string) => has(name, { phase: 'Failed', reason }),
    goes: (name: string) => eventually(async () => expect(await cluster.findPod(name)).toBeUndefined()),
    nodeGoes: (name: string) => eventually(async () => expect(await findNode(name)).toBeUndefined()),
    nodeEnds: (name: string) =>
      eventually(async () => {
        const node = await findNode(name);
        expect(node).toMatchObject({
          metadata: { labels: { [NAMES.endedLabel]: 'true' } },
          status: ready('True', 'LoanEnded'),
        });
        expect(
          Object.values({ ...node.status.capacity, ...node.status.allocatable }).filter(
            (amount) => amount !== '0',
          ),
        ).toEqual([]);
      }),
    warns: (name: string, reason: string) =>
      eventually(async () =>
        expect(await cluster.eventsOf(name)).toContainEqual(
          expect.objectContaining({ type: 'Warning', reason }),
        ),
      ),
  };
}

const conditions = (...some: object[]) => ({
  conditions: expect.arrayContaining(some.map((one) => expect.objectContaining(one))),
});
const ready = (status: string, reason?: string) =>
  conditions({ type: 'Ready', status, ...(reason && { reason }) });

test('a pod runs, becomes ready, and has overwritten status put right', async ({ cluster }) => {
  const { start, has } = toolsFor(cluster);
  const { proxy, kubeconfig } = await cluster.startProxy();
  cluster.up({ kubeconfig });
  await cluster.lend('attic');

  const web = await start('web');
  const holding = ['PodScheduled', 'Initialized', 'ContainersReady', 'Ready'];
  expect(web.status).toMatchObject({
    ...conditions(...holding.map((type) => ({ type, status: 'True' }))),
    podIP: expect.stringMatching(/^10\.213\./),
    containerStatuses: [{ ready: true, restartCount: 0, state: { running: {} } }],
  });

  await start('gated', { readinessGates: [{ conditionType: 'example.com/warm' }] });
  const { status } = await has('gated', ready('False', 'ReadinessGatesNotReady'));
  const gate = { type: 'example.com/warm', status: 'True' };
  await cluster.patchStatus({ pod: 'gated' }, { conditions: [...status.conditions, gate] });
  await has('gated', conditions(gate, { type: 'Ready', status: 'True' }));

  const writes = proxy.exchanges.filter(
    ({ url, body }) => url.pathname.endsWith('/web/status') && /"Running"/.test(body),
  );
  expect(writes.filter(({ status }) => status === 200)).toHaveLength(1);

  const notReady = web.status.conditions.map((one) =>
    one.type === 'Ready' ? { ...one, status: 'False' } : one,
  );
  await cluster.patchStatus({ pod: 'web' }, { phase: 'Unknown', reason: 'NodeLost', conditions: notReady });
  const mended = await has('web', { phase: 'Running', ...ready('True') });
  expect(mended.status.reason).toBeUndefined();
  expect(mended.status.containerStatuses).toEqual(web.status.containerStatuses);
});

test('however a pod ends, it frees its room and harms no other', async ({ cluster }) => {
  const { start, has, fails, goes, warns } = toolsFor(cluster);
  const { proxy, kubeconfig } = await cluster.startProxy();
  cluster.up({ kubeconfig });
  const host = await cluster.lend('attic');
  const bystander = await start('bystander');

  // Each needs the whole host, so they can only run in turn.
  const once = { ...WHOLE_HOST, restartPolicy: 'Never' };
  await cluster.create(
    lentPod('good', { ...once, simulate: { 'run-for': '100ms' } }),
    lentPod('bad', { ...once, simulate: { 'run-for': '100ms', 'exit-code': '3' } }),
    lentPod('vanishing', { ...WHOLE_HOST, simulate: { 'vanish-after': '300ms' } }),
    lentPod('invalid', { ...WHOLE_HOST, simulate: { 'run-for': 'a while' } }),
  );
  const exited = (exitCode: number) => ({ containerStatuses: [{ state: { terminated: { exitCode } } }] });
  const good = await has('good', { phase: 'Succeeded', ...exited(0), ...ready('False', 'PodCompleted') });
  await has('bad', { phase: 'Failed', ...exited(3), ...ready('False', 'PodFailed') });
  await fails('vanishing', 'ContainersVanished');
  expect((await fails('invalid', 'LaunchFailed')).status.message).toContain('simulate-run-for');
  await warns('invalid', 'LaunchFailed');

  const slow = await start('slow', { ...WHOLE_HOST, simulate: { 'stop-after': '1h' } });
  await cluster.delete({ pod: 'slow' }, 3600);
  await host.says(/default\/slow is stopping/);
  expect((await cluster.pod('slow')).status.phase).toBe('Running');
  await cluster.delete({ pod: 'slow' }, 1);
  await goes('slow');
  const [lastStatus, deletion] = proxy.exchanges
    .filter(({ url, method }) => url.pathname.includes('/pods/slow') && method !== 'GET')
    .slice(-2);
  expect(JSON.parse(lastStatus.body).status).toMatchObject({ phase: 'Failed', ...exited(137) });
  expect(JSON.parse(deletion.body)).toMatchObject({
    gracePeriodSeconds: 0,
    preconditions: { uid: slow.metadata.uid },
  });

  // The old pod takes its time to end, so its last report comes when a namesake has its place.
  await start('twice', { ...WHOLE_HOST, simulate: { 'stop-after': '1h' }, terminationGracePeriodSeconds: 2 });
  await cluster.delete({ pod: 'twice' });
  const namesake = await start('twice');
  await host.says(/default\/twice ended/);
  await start('last', WHOLE_HOST);

  for (const before of [namesake, good, bystander])
    expect(await cluster.pod(before.metadata.name)).toEqual(before);
  expect(host.output.match(/default\/good is starting/g)).toHaveLength(1);
});

test('restarts of the relay, the executor and NATS touch no pod', async ({ cluster }) => {
  const { start, has } = toolsFor(cluster);
  let tender = cluster.up();
  const first = await cluster.lend('attic');
  await cluster.create(lentPod('done', { restartPolicy: 'Never', simulate: { 'run-for': '0s' } }));
  const pods = [await start('web'), await has('done', { phase: 'Succeeded' })];
  // A new pod runs only once relay and host are in step again.
  const expectUntouched = async (next: string) => {
    const started = await start(next);
    for (const before of pods) expect(await cluster.pod(before.metadata.name)).toEqual(before);
    pods.push(started);
  };

  await first.stop('SIGKILL');
  const second = await cluster.lend('attic');
  await expectUntouched('after-executor');

  await cluster.servers.stop('nats-server', 'SIGKILL');
  await startNats(cluster.servers);
  await expectUntouched('after-nats');

  await tender.stop('SIGKILL');
  tender = cluster.up(IMPATIENT);
  await expectUntouched('after-relay');

  await cluster.loseNats(() => sleep(HOST_TIMEOUT_MS + 1000));
  await expectUntouched('after-outage');

  expect(second.output).not.toMatch(/default\/(web|done) (is|ended)/);
  expect(tender.output).not.toContain('has fallen silent');
});

test('a new relay puts right what happened while there was none', async ({ cluster }) => {
  const { start, fails, goes, warns } = toolsFor(cluster);
  const tender = cluster.up();
  const [attic, cellar] = await Promise.all(['attic', 'cellar'].map((name) => cluster.lend(name)));
  const damages = {
    garbled: { [NAMES.portsAnnotation]: '{' },
    newer: { [NAMES.formatAnnotation]: '2' },
    stripped: { [NAMES.taskAnnotation]: null, [NAMES.agentAnnotation]: null, [NAMES.portsAnnotation]: null },
  };
  await Promise.all([
    ...['unowned', 'deleted', ...Object.keys(damages)].map((name) => start(name, { on: 'attic' })),
    start('wiped', { on: 'cellar' }),
  ]);

  await Promise.all([tender.stop('SIGKILL'), cellar.stop('SIGKILL')]);
  await cluster.delete({ pod: 'unowned' });
  await cluster.delete({ pod: 'deleted' }, 30);
  for (const [name, annotations] of Object.entries(damages))
    await cluster.patch({ pod: name }, { metadata: { annotations } });
  const damaged = await Promise.all(Object.keys(damages).map((name) => cluster.pod(name)));
  rmSync(cluster.hostFolder('cellar'), { recursive: true });
  cluster.up();
  await cluster.lend('cellar');

  await attic.says(/default\/unowned ended/);
  await goes('deleted');
  await fails('wiped', 'TaskLost');
  await warns('wiped', 'TaskLost');
  await Promise.all(['attic', 'cellar'].map((on) => start(`new-${on}`, { on, ...WHOLE_HOST })));
  for (const before of damaged) {
    await warns(before.metadata.name, 'DamagedTaskRecord');
    expect(await cluster.pod(before.metadata.name)).toEqual(before);
  }
  expect(attic.output).not.toMatch(/default\/(garbled|newer|stripped) (is stopping|ended)/);
});

test('a task waits for its Binding across a restart of the relay, but not beyond its grace', async ({
  cluster,
}) => {
  const { runs, fails } = toolsFor(cluster);
  const { proxy, kubeconfig } = await cluster.startProxy();
  const held = ['patient', 'late'].map((name) => proxy.inject(bindingOf(name), { kind: 'hold' }));
  const relay = cluster.run('relay');
  cluster.run('queue');
  cluster.run('offers', { flags: ['--claim-timeout', '1h'] });
  cluster.run('binder', { kubeconfig });
  const attic = await cluster.lend('attic');
  const hasty = await cluster.lend('hasty', { flags: ['--launch-grace', '1s'] });
  await cluster.create(lentPod('patient', { on: 'attic' }), lentPod('late', { on: 'hasty' }));
  await eventually(() => expect(held.map(({ caught }) => caught.length)).not.toContain(0));

  await hasty.says(/default\/late ended as Failed: the pod was not bound within 1 s/);
  held[1].lift();
  await fails('late', 'LaunchTimedOut');

  await relay.stop('SIGKILL');
  await cluster.run('relay').says(/"node":"attic".*offers its room/);
  expect(attic.output).not.toContain('default/patient');
  held[0].lift();
  const { metadata } = await runs('patient');
  expect(metadata.annotations).toMatchObject(JSON.parse(held[0].caught[0].body).metadata.annotations);
});

test('a silent host loses its offer, then its pods, and kills them when it returns', async ({ cluster }) => {
  const { start, runs, fails, has, goes, nodeEnds } = toolsFor(cluster);
  const tender = cluster.up(IMPATIENT);
  const host = await cluster.lend('attic');
  await Promise.all([start('old', WHOLE_HOST), start('deleted')]);

  host.signal('SIGSTOP');
  await cluster.delete({ pod: 'deleted' }, 30);
  await tender.says(/the lent host has fallen silent/);
  await cluster.create(lentPod('new', WHOLE_HOST));
  await fails('old', 'HostLost');
  const old = await has('old', conditions(DISRUPTED, { type: 'Ready', status: 'False' }));
  await goes('deleted');
  await nodeEnds('attic');
  expect((await cluster.pod('new')).spec.nodeName).toBeUndefined();

  host.signal('SIGCONT');
  await runs('new');
  await host.says(/default\/old ended[^]*default\/new is starting/);
  await host.says(/default\/deleted ended/);
  expect(await cluster.pod('old')).toEqual(old);
});

test('pods that must not run twice outlast a cut-off host, until it reports, its loan ends or it is out of service', async ({
  cluster,
  onTestFinished,
}) => {
  const { findNode, nodeEnds, nodeGoes } = toolsFor(cluster);
  onTestFinished(() => stopControllers(cluster));
  const tender = cluster.up();
  const lentAt = Date.now();
  const [attic, cellar, shed] = await Promise.all([
    cluster.lend('attic'),
    cluster.lend('cellar'),
    cluster.lend('shed', { flags: ['--for', '1h'] }),
    startControllers(cluster, 'statefulset-controller', 'job-controller'),
  ]);
  const inCellar = {
    tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
    nodeSelector: { 'kubernetes.io/hostname': 'cellar' },
    annotations: { 'scheduling.tender/simulate-run-for': '1h' },
  };
  const podFailurePolicy = { rules: [{ action: 'Ignore', onPodConditions: [DISRUPTED] }] };
  await cluster.create(
    ...[
      ['kept', 'attic'],
      ['deleted', 'attic'],
      ['timed', 'shed'],
    ].map(([name, on]) => workload('StatefulSet', name, lentPod(name, { on }))),
    job('strict', 1, inCellar, { podReplacementPolicy: 'Failed' }),
    job('by-default', 1, inCellar, { podFailurePolicy }),
    job('loose', 1, inCellar),
  );
  const held = ['kept', 'deleted', 'timed', 'strict', 'by-default'];
  const podsOf = async (app: string) =>
    (await cluster.pods()).filter(({ metadata }) => metadata.labels.app === app);
  const first = new Map<string, string>();
  for (const app of [...held, 'loose'])
    await eventually(async () => {
      const [{ metadata, status }] = await podsOf(app);
      expect(status.phase).toBe('Running');
      first.set(app, metadata.uid);
    });
  const isOnly = (app: string, status: object) =>
    eventually(async () =>
      expect(await podsOf(app)).toMatchObject([{ metadata: { uid: first.get(app) }, status }]),
    );
  const ends = (app: string) =>
    eventually(async () => {
      const live = (await podsOf(app)).filter(({ status }) => status.phase !== 'Failed');
      expect(live.map(({ metadata }) => metadata.uid)).not.toContain(first.get(app));
    });
  const loanEndOf = (node: string) =>
    eventually(async () => {
      const { annotations, finalizers } = (await findNode(node)).metadata;
      expect(finalizers).toHaveLength(1);
      return Date.parse(annotations['scheduling.tender/loan-ends']);
    });
  const [loanEnd] = await Promise.all(['shed', 'attic', 'cellar'].map(loanEndOf));
  expect(loanEnd - 3_600_000).toBeGreaterThan(lentAt - 1000);
  expect(loanEnd - 3_600_000).toBeLessThan(Date.now());

  // All this happens while no relay runs, so the next one knows only what the API server has.
  await tender.stop();
  attic.signal('SIGSTOP');
  await Promise.all([cellar.stop('SIGKILL'), shed.stop('SIGKILL'), cluster.revoke('cellar')]);
  await cluster.delete({ pod: 'deleted-0' }, 1);
  await cluster.kube.delete('/api/v1/nodes/attic');
  cluster.up(IMPATIENT);

  await ends('loose');
  const waiting = conditions({ type: 'scheduling.tender/AwaitingHost' }, { type: 'Ready', status: 'False' });
  for (const app of held) await isOnly(app, { phase: 'Running', ...waiting });
  // The pod garbage collector takes the pods of a missing Node, and those of a Ready one get traffic.
  for (const node of ['attic', 'cellar', 'shed'])
    await eventually(async () => expect((await findNode(node)).status).toMatchObject(ready('False')));
  const why = new TenderProcess(['why', 'timed-0', '--data-dir', cluster.servers.folder('tender')]);
  await why.says(
    new RegExp(`${new Date((await loanEndOf('shed')) + HOST_TIMEOUT_MS).toISOString()}[^]*out-of-service`),
  );
  expect(await cluster.eventsOf('timed-0')).toContainEqual(
    expect.objectContaining({ reason: 'AwaitingHost' }),
  );

  const taints = [{ key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' }];
  await cluster.patch({ node: 'cellar' }, { spec: { taints } });
  // In place of an hour's wait. The margin after the end has a second to go.
  const ended = new Date(Date.now() - HOST_TIMEOUT_MS + 1000).toISOString();
  await cluster.patch(
    { node: 'shed' },
    { metadata: { annotations: { 'scheduling.tender/loan-ends': ended } } },
  );
  attic.signal('SIGCONT');
  await Promise.all(['strict', 'by-default', 'timed', 'deleted'].map(ends));
  // A Job keeps its failed pods, and a StatefulSet does not.
  await Promise.all([nodeEnds('cellar'), nodeGoes('shed')]);
  await attic.says(/default\/deleted-0 ended[^]*default\/deleted-0 is starting/);
  await isOnly('kept', { phase: 'Running', ...ready('True') });
  expect(JSON.stringify(await podsOf('kept'))).not.toContain('AwaitingHost');
  expect(attic.output).not.toMatch(/default\/kept-0 (is stopping|ended)/);
});

test('DaemonSets that tolerate everything roll out, and take no room from lent pods', async ({
  cluster,
  onTestFinished,
}) => {
  const { start } = toolsFor(cluster);
  const { kubectl } = await findPrograms(['kubectl']);
  const flags = [
    '--kubeconfig',
    cluster.controlPlane.kubeconfig,
    '--cache-dir',
    cluster.servers.folder('kubectl'),
  ];
  onTestFinished(() => stopControllers(cluster));
  cluster.up();
  const [stopKubeScheduler, host] = await Promise.all([
    startKubeScheduler(cluster),
    cluster.lend('attic'),
    startControllers(cluster, 'daemonset-controller'),
  ]);
  onTestFinished(stopKubeScheduler);
  const resident = await start('resident', { requests: { cpu: '3' } });

  // kube-scheduler would preempt the resident for the first. No scheduler is asked about the second.
  const daemons = {
    stock: { schedulerName: 'default-scheduler', priorityClassName: 'system-node-critical' },
    bound: { nodeName: 'attic' },
    ours: {},
    refused: { tolerations: [{ key: NAMES.lent, operator: 'Exists' }], hostNetwork: true },
  };
  const rollOut = async ([name, options]: [string, object]) => {
    const template = pod(name, { tolerations: [{ operator: 'Exists' }], requests: { cpu: '2' }, ...options });
    const finishes = () =>
      promisify(execFile)(kubectl, [...flags, 'rollout', 'status', `daemonset/${name}`, '--timeout=60s']);
    await cluster.create(workload('DaemonSet', name, template));
    const path = `/apis/apps/v1/namespaces/default/daemonsets/${name}`;
    await eventually(async () => expect((await cluster.kube.get(path)).status.numberAvailable).toBe(1));
    await cluster.kube.patch(path, 'merge', {
      spec: { template: { metadata: { labels: { version: '2' } } } },
    });
    await finishes();
    const events = await cluster.kube.get(`/api/v1/namespaces/default/events`, {
      query: { fieldSelector: `involvedObject.name=${name},reason=SuccessfulCreate` },
    });
    expect(events.items.length).toBeLessThanOrEqual(2);
  };
  await Promise.all(Object.entries(daemons).map(rollOut));

  const skipped = (await cluster.pods()).filter(({ metadata }) => metadata.labels?.version === '2');
  expect(
    skipped.map(({ status }) => [status.phase, status.reason, status.podIP, status.containerStatuses]),
  ).toEqual(Array(4).fill(['Pending', 'SkippedOnLentHost', undefined, undefined]));
  await start('last', { requests: { cpu: '1' } });
  expect(await cluster.pod('resident')).toEqual(resident);
  expect(host.output).not.toMatch(/default\/(stock|bound|ours|refused)/);
});

test('a second machine with the invitation runs nothing, and nor does one that it has replaced', async ({
  cluster,
}) => {
  const { start, has } = toolsFor(cluster);
  cluster.up(IMPATIENT);
  const first = await cluster.lend('attic');
  const web = await start('web');

  const second = await cluster.lend('attic', {
    flags: ['--data-dir', join(cluster.hostFolder('attic'), 'second')],
  });
  await second.says(/the relay knows another machine as the Node attic/);
  await start('more');
  expect(await cluster.pod('web')).toEqual(web);
  expect(second.output).not.toContain('default/');

  first.signal('SIGSTOP');
  await has('web', { phase: 'Failed' });
  await start('moved');
  await second.says(/default\/moved is starting/);
  first.signal('SIGCONT');
  await first.says(/default\/web ended/);
  await first.says(/default\/more ended/);
  expect(first.output).not.toContain('default/moved');
});

test('SIGINT, the end of the loan and a revocation each take the host back', async ({ cluster }) => {
  const { start, has, nodeEnds } = toolsFor(cluster);
  const tender = await cluster.up().ready();
  const interrupted = await cluster.lend('interrupted', { flags: ['--stop-timeout', '2s'] });
  const revoked = await cluster.lend('revoked');
  await Promise.all([
    start('on-interrupted', { on: 'interrupted', simulate: { 'stop-after': '1h' } }),
    start('on-revoked', { on: 'revoked' }),
    cluster.create(lentPod('on-timed', { on: 'timed' })),
  ]);
  // Last, so that none of its time goes on waiting for the others.
  const timed = await cluster.lend('timed', { flags: ['--for', '10s', '--stop-timeout', '0s'] });
  await has('on-timed', { phase: 'Running' });

  interrupted.signal('SIGINT');
  await tender.says(/"node":"interrupted".*is being taken back/);
  await cluster.create(lentPod('too-late', { on: 'interrupted' }));
  await cluster.revoke('revoked');

  const reasons = { interrupted: 'HostTakenBack', timed: 'HostTakenBack', revoked: 'HostLost' };
  for (const [node, reason] of Object.entries(reasons)) {
    await has(`on-${node}`, { phase: 'Failed', reason, ...conditions(DISRUPTED) });
    await nodeEnds(node);
  }
  expect(await Promise.all([interrupted, timed, revoked].map((host) => host.exited()))).toEqual([0, 0, 1]);
  expect(revoked.output).toMatch(/was revoked[^]*default\/on-revoked ended/);
  expect((await cluster.pod('too-late')).spec.nodeName).toBeUndefined();

  await cluster.lend('interrupted');
  await has('too-late', { phase: 'Running' });
  expect((await cluster.pod('on-interrupted')).status.phase).toBe('Failed');
});

test('after SIGTERM, a Deployment replaces its pods on another host', async ({ cluster, onTestFinished }) => {
  const { nodeEnds } = toolsFor(cluster);
  onTestFinished(() => stopControllers(cluster));
  cluster.up();
  const attic = await cluster.lend('attic');
  await startControllers(cluster, 'deployment-controller', 'replicaset-controller');
  const labels = { app: 'web' };
  await cluster.create({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web' },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: lentPod('web').spec },
    },
  });
  const standing = async () =>
    (await cluster.pods())
      .map(
        (one) => `${one.spec.nodeName} ${one.status.phase} ${conditionOf(one, 'DisruptionTarget')?.status}`,
      )
      .sort();
  const twice = (line: string) => [line, line];
  await eventually(async () => expect(await standing()).toEqual(twice('attic Running undefined')));

  await cluster.lend('cellar');
  expect(await attic.stop('SIGTERM')).toBe(0);

  await eventually(async () => {
    expect(await standing()).toEqual([...twice('attic Failed True'), ...twice('cellar Running undefined')]);
  });
  await nodeEnds('attic');
});

test("a night's pods and their logs are there in the morning", async ({ cluster, onTestFinished }) => {
  const { start, has, goes, nodeEnds, nodeGoes } = toolsFor(cluster);
  onTestFinished(() => stopControllers(cluster));
  const programs = await findPrograms(['kubectl']);
  const access = [
    '--kubeconfig',
    cluster.controlPlane.kubeconfig,
    '--cache-dir',
    cluster.servers.folder('kubectl'),
  ];
  const logs = async (...args: string[]) =>
    (await promisify(execFile)(programs.kubectl, [...access, 'logs', ...args])).stdout;
  const secrets = () => listAll(cluster.kube, '/api/v1/secrets');
  const evening = cluster.up();
  const attic = await cluster.lend('attic');
  const briefly = { restartPolicy: 'Never', simulate: { 'run-for': '0s' } };
  await cluster.create(lentPod('done', { ...briefly, initContainers: [container('prepare')] }));
  await Promise.all([start('cut-short'), has('done', { phase: 'Succeeded' })]);
  const questions = [
    ['-c', 'prepare'],
    ['--timestamps', '--since=1h'],
    ['--tail=2', '--limit-bytes=20'],
  ];
  const answers = () => Promise.all(questions.map((flags) => logs('done', ...flags)));
  const fromHost = await answers();
  expect(fromHost).not.toContain('');

  evening.signal('SIGSTOP');
  attic.signal('SIGTERM');
  await attic.says(/waiting up to 20 s for the relay to fetch their logs/);
  evening.signal('SIGCONT');
  expect(await attic.exited()).toBe(0);
  await nodeEnds('attic');
  await cluster.revoke('attic');
  await evening.stop('SIGKILL');
  await cluster.loseNats();
  const morning = await cluster.up().ready();
  // The collector waits 40 to 60 s before it takes the pods of a missing Node, which is too long for every run.
  if (process.env.TENDER_POD_GC) {
    await cluster.create(pod('orphan', { nodeName: 'missing' }));
    await startControllers(
      cluster,
      'pod-garbage-collector-controller',
      'node-lifecycle-controller',
      'taint-eviction-controller',
    );
    await eventually(async () => expect(await cluster.findPod('orphan')).toBeUndefined(), 120_000);
    expect((await cluster.kube.get<Node>('/api/v1/nodes/attic')).spec.taints).toEqual([
      { key: NAMES.lent, effect: 'NoSchedule' },
    ]);
  }
  expect(await eventually(answers)).toEqual(fromHost);
  expect(await logs('cut-short', '--tail=1')).toBe('exited with 0\n');
  await expect(logs('done', '--as=stranger')).rejects.toThrow('Forbidden');
  expect(await morning.metric('tender_offers_nodes')).toBe(0);
  for (const contact of ['unheard', 'lost'])
    expect(await morning.metric('tender_relay_hosts', { contact })).toBe(0);

  rmSync(cluster.hostFolder('attic'), { recursive: true });
  const again = await cluster.lend('attic', { invite: {} });
  await start('next-night');
  expect(await answers()).toEqual(fromHost);
  await again.stop('SIGTERM');
  await nodeEnds('attic');
  expect(await secrets()).toHaveLength(3);

  for (const name of ['done', 'cut-short', 'next-night'])
    await cluster.delete({ pod: name }).then(() => goes(name));
  await nodeGoes('attic');
  await eventually(async () => expect(await secrets()).toEqual([]));
});
