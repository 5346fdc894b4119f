// Failures of masters, agents, executors and Tender. The tests run in order, beside two pods that must survive them all.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { NAMES } from '@tender/contracts';
import { natsIssuerFile } from '@tender/credentials';
import { bindingOf, eventually } from '@tender/harness';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { briefly, BUNDLE, MesosWorld, podOn } from './mesos.fixture.js';

const SURVIVORS = ['first', 'second'];

let world: MesosWorld;
let cluster, mesos, tender, home, proxy, kubeconfig, before, executorPid;

function up(...flags) {
  const issuer = ['--nats-issuer-file', natsIssuerFile(cluster.servers.dataDir)];
  const times = ['--mesos-offer-hold=1s', '--mesos-reconcile-interval=3s', '--host-timeout=8s'];
  tender = cluster.up({
    kubeconfig,
    variables: { NODE_EXTRA_CA_CERTS: world.caFile },
    flags: ['--mesos-master', mesos.urls.join(), '--mesos-simulate', ...issuer, ...times, ...flags],
  });
  return tender.ready();
}

const survivors = () =>
  Promise.all(
    SURVIVORS.map(async (name) => {
      const { metadata, status } = await cluster.pod(name);
      return [metadata.uid, status.phase, status.containerStatuses, world.tasksOf(name).map(({ id }) => id)];
    }),
  );
const stateOf = (agent) => /of its pods are in (.*), until/.exec(agent.executors()[0].output())[1];
const subscriptions = () => mesos.frameworks()[0].subscriptions;
const explicitCalls = () => mesos.calls('RECONCILE').filter(({ reconcile }) => reconcile.tasks.length > 0);

/** Does something that ends the subscription, and waits for the next one. */
async function resubscribes(act) {
  const count = subscriptions();
  await act();
  await eventually(() => expect(subscriptions()).toBeGreaterThan(count));
}

beforeAll(async () => {
  world = await MesosWorld.start({ tls: true, masters: 2, times: { heartbeatMs: 600 } });
  ({ cluster, mesos } = world);
  ({ proxy, kubeconfig } = await cluster.startProxy());
  home = await mesos.addAgent({ hostname: 'home', ...world.tlsAgent });
  await up();
  await world.run(...SURVIVORS.map((name) => podOn('home', name)));
  before = await survivors();
  executorPid = home.executors()[0].pid;
});
afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') world.showOutput();
  expect(mesos.violations.splice(0)).toEqual([]);
  if (!before) return;
  expect(await survivors()).toEqual(before);
  expect(SURVIVORS.map((name) => world.tasksOf(name).at(-1).state)).toEqual(['TASK_RUNNING', 'TASK_RUNNING']);
  expect([mesos.frameworks().length, home.executors().map(({ pid }) => pid)]).toEqual([1, [executorPid]]);
});
afterAll(() => world.stop());

test('after a master failover it follows the redirect, and repeats what goes unanswered', async () => {
  const asked = explicitCalls().length;
  await resubscribes(() => mesos.failOver({ holdAgents: true }));
  await eventually(() => expect(explicitCalls().length).toBeGreaterThanOrEqual(asked + 2));
  expect(explicitCalls().at(-1).reconcile.tasks).toHaveLength(2);
  home.bringBack();
  await world.run(podOn('home', 'after-failover'));
});

test('a silent master, and a record that cannot be read, each lead to a new subscription', async () => {
  await resubscribes(() => mesos.goSilent());
  await tender.says(/the master was silent/);
  await resubscribes(() => mesos.sendRaw('99999999999\n'));
});

test('an agent restart disturbs no pod, and an update from meanwhile arrives', async () => {
  await world.run(podOn('home', 'meanwhile'));
  home.crash();
  await cluster.delete({ pod: 'meanwhile' }, 30);
  await eventually(async () => expect(await cluster.findPod('meanwhile')).toBeUndefined());
  await home.recover();
  await world.taskIs('meanwhile', { state: 'TASK_KILLED', acknowledged: true });
  await world.run(podOn('home', 'after-restart'));
});

test('an end is acknowledged only once the pod shows it, also across a crash of Tender', async () => {
  await world.run(podOn('home', 'brief', briefly('4s')));
  const refusal = proxy.inject(({ url }) => url.pathname.endsWith('/pods/brief/status'), {
    kind: 'answer',
    status: 503,
  });
  await eventually(() =>
    expect(world.tasksOf('brief').at(-1).updates.at(-1)).toMatchObject({
      state: 'TASK_FINISHED',
      sent: 2,
      acknowledged: false,
    }),
  );
  await tender.stop('SIGKILL');
  refusal.lift();
  // For the next test, which outwaits it.
  await up('--mesos-credential-lifetime=8s');
  await world.reaches('brief', 'Succeeded');
  await world.taskIs('brief', { state: 'TASK_FINISHED', acknowledged: true });
});

test('a stopped Tender leaves its tasks; the next renews their credential, and kills strays until they end', async () => {
  await world.run(podOn('home', 'orphan'));
  expect(await tender.stop()).toBe(0);
  await cluster.delete({ pod: 'orphan' });
  const stray = home.plantStray();
  mesos.loseCalls('KILL', 2);
  mesos.loseCalls('MESSAGE', 1);
  // The executor's connection dates from a credential of the usual life, so it is broken here.
  const log = join(stateOf(home), 'executor.log');
  await cluster.loseNats(() =>
    eventually(() => expect(readFileSync(log, 'utf8')).toContain('credential has expired')),
  );
  await up();
  await eventually(() =>
    expect(mesos.tasks().find(({ id }) => id === stray)).toMatchObject({
      state: 'TASK_KILLED',
      acknowledged: true,
    }),
  );
  await world.taskIs('orphan', { state: 'TASK_KILLED', acknowledged: true });
  expect(mesos.calls('KILL').filter(({ kill }) => kill.task_id.value === stray).length).toBeGreaterThan(1);
  expect(mesos.calls('TEARDOWN')).toEqual([]);
  await world.run(podOn('home', 'after-tender'));
});

describe.concurrent('on other agents', () => {
  async function agentWith(name) {
    const agent = await mesos.addAgent({ hostname: name });
    await world.run(podOn(name, name));
    return agent;
  }
  const nodeEnds = (name) =>
    eventually(async () =>
      expect((await cluster.kube.get(`/api/v1/nodes/mesos-${name}`)).metadata.labels[NAMES.endedLabel]).toBe(
        'true',
      ),
    );

  test('a lost executor fails its pods, and the next pod starts another', async () => {
    const agent = await agentWith('crash');
    const [{ starts }] = agent.executors();
    const state = stateOf(agent);
    expect(existsSync(join(state, 'executor.json'))).toBe(true);
    agent.killExecutor();
    await eventually(() => expect(existsSync(state)).toBe(false));
    const { status } = await world.reaches('crash', 'Failed');
    expect(status).toMatchObject({
      reason: 'ExecutorLost',
      conditions: expect.arrayContaining([expect.objectContaining({ type: 'DisruptionTarget' })]),
    });
    await world.run(podOn('crash', 'again'));
    // A task whose claim is voided takes a starting executor along, so there may have been further starts.
    expect(agent.executors()).toMatchObject([{ running: true }]);
    expect(agent.executors()[0].starts).toBeGreaterThan(starts);
  });

  test('a write to a pod between its launch and its Binding kills that task unrun, and another runs', async () => {
    await agentWith('voided');
    const binding = proxy.inject(bindingOf('edited'), { kind: 'hold' }, 1);
    await cluster.create(podOn('voided', 'edited'));
    await eventually(() => expect(binding.caught).toHaveLength(1));
    const voidedId = JSON.parse(binding.caught[0].body).metadata.annotations[NAMES.taskAnnotation];
    await cluster.patch({ pod: 'edited' }, { metadata: { labels: { edited: 'yes' } } });
    binding.lift();

    const { metadata } = await world.reaches('edited', 'Running');
    await world.taskIs('edited', { id: metadata.annotations[NAMES.taskAnnotation], state: 'TASK_RUNNING' });
    await eventually(() =>
      expect(mesos.tasks().find(({ id }) => id === voidedId).states).toEqual([
        'TASK_STARTING',
        'TASK_KILLED',
      ]),
    );
  });

  test('an executor is told of a task that the master calls lost', async () => {
    await agentWith('lost');
    const { id } = world.tasksOf('lost').at(-1);
    // A failed pod is also stopped over NATS. While it cannot fail, only the message can stop it.
    const refusal = proxy.inject(({ url }) => url.pathname.endsWith('/pods/lost/status'), {
      kind: 'answer',
      status: 503,
    });
    mesos.loseCalls('MESSAGE', 1, ({ message }) => 'lost' in JSON.parse(atob(message.data)));
    mesos.loseTask(id);
    await world.taskIs('lost', { state: 'TASK_KILLED' });
    refusal.lift();
    expect((await world.reaches('lost', 'Failed')).status.reason).toBe('TaskLost');
  });

  test('a pod that goes before its executor is up takes the executor along, and the next pod starts another', async () => {
    const gate = cluster.servers.folder('gate');
    const script = `#!/bin/sh\nuntil [ -e '${gate}/open' ]; do sleep 0.1; done; exec '${world.bin}/tender' "$@"\n`;
    mkdirSync(gate, { recursive: true });
    writeFileSync(`${gate}/tender`, script, { mode: 0o755 });
    await mesos.addAgent({ hostname: 'slow', executorEnvironment: { PATH: `${gate}:/usr/bin:/bin` } });
    await cluster.create(podOn('slow', 'hasty'));
    await world.taskIs('hasty', { state: 'TASK_STAGING' });
    await cluster.delete({ pod: 'hasty' });
    await world.taskIs('hasty', { state: 'TASK_KILLED', acknowledged: true });
    await cluster.create(podOn('slow', 'next'));
    writeFileSync(`${gate}/open`, '');
    await world.reaches('next', 'Running');
    const { agentId } = world.tasksOf('next').at(-1);
    expect(mesos.executors().find((executor) => executor.agentId === agentId).starts).toBeGreaterThan(1);
  });

  test('an agent without the executor rests, and says why', async () => {
    await mesos.addAgent({ hostname: 'bare', executorEnvironment: { PATH: '/nowhere' } });
    await cluster.create(podOn('bare', 'bare'));
    await eventually(async () =>
      expect((await world.ask('describe', 'offers', 'mesos-bare')).output).toContain(
        'rests after a failed launch: Mesos reports TASK_FAILED',
      ),
    );
    expect((await cluster.pod('bare')).spec.nodeName).toBeUndefined();
    await cluster.delete({ pod: 'bare' });
  });

  test('an unreachable agent keeps its pods while they are heard, and loses them when it is marked gone', async () => {
    const agent = await agentWith('apart');
    const tasks = world.tasksOf('apart').length;
    agent.makeUnreachable();
    await cluster.create(podOn('apart', 'patient'));
    await world.waitsWith('patient', 'offer no room now');
    agent.bringBack();
    await world.reaches('patient', 'Running');
    expect([(await cluster.pod('apart')).status.phase, world.tasksOf('apart').length]).toEqual([
      'Running',
      tasks,
    ]);
    agent.markGone();
    await world.reaches('apart', 'Failed');
    await nodeEnds('apart');
    await mesos.addAgent({ hostname: 'apart' });
    await world.run(podOn('apart', 'under-a-new-id'));
  });

  test('an agent that returns after its pods were given up has their tasks killed', async () => {
    const agent = await agentWith('late');
    agent.killExecutor({ signal: 'SIGSTOP' });
    agent.makeUnreachable();
    expect((await world.reaches('late', 'Failed')).status.reason).toBe('HostLost');
    await nodeEnds('late');
    agent.killExecutor({ signal: 'SIGCONT' });
    agent.bringBack();
    await world.taskIs('late', { state: 'TASK_KILLED', acknowledged: true });
    await world.run(podOn('late', 'welcome-back'));
  });
});

test('after an upgrade the old executor keeps its pods and gets no more; the new one comes from a URI and leaves when idle', async () => {
  await tender.stop();
  await up(
    '--mesos-executor-uri',
    `file://${BUNDLE}`,
    '--mesos-executor',
    'node tender.mjs mesos executor --idle-timeout 3s',
  );
  await cluster.create(podOn('home', 'new', briefly()));
  await eventually(async () =>
    expect((await world.ask('describe', 'offers', 'mesos-home')).output).toContain(
      'runs an executor of another version',
    ),
  );
  expect([await survivors(), world.tasksOf('new')]).toEqual([before, []]);

  before = undefined;
  await cluster.kube.delete(
    '/api/v1/namespaces/default/pods',
    { gracePeriodSeconds: 0 },
    { query: { fieldSelector: 'spec.nodeName=mesos-home' } },
  );
  await world.reaches('new', 'Succeeded');
  await eventually(() =>
    expect(home.executors()).toMatchObject([{ running: false }, { running: false, waitStatus: 0 }]),
  );
  expect(home.free()).toMatchObject({ cpus: 4, mem: 4096 });
  const { body: log } = await cluster.kube.stream('/api/v1/namespaces/default/pods/new/log', {});
  expect(await text(log)).toContain('exited with 0');
});
