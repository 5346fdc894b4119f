import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { Bus, HostBus } from '@tender/bus';
import { BODY, REPORT, WANTED } from '@tender/contracts';
import { admitHost, inviteHost, natsIssuerFile, readIssuer } from '@tender/credentials';
import { eventually, TenderProcess } from '@tender/harness';
import { Servers, startNats } from '@tender/sandbox';
import { createLogger } from '@tender/service';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';

// The real command on a real NATS, with simulated pods. The test plays the relay and a scripted agent.

const dataDir = mkdtempSync(join(tmpdir(), 'tender mesos '));
const launchOf = (uid) => ({ id: `${uid}.1`, namespace: 'default', name: uid, requests: {}, ports: [] });
let servers, bus, hostBus, invitation, report;
let counter = 0;

beforeAll(async () => {
  servers = await Servers.open(dataDir, { randomPorts: true });
  const log = createLogger('error');
  bus = await Bus.connect({
    ...(await startNats(servers)),
    schedulerName: 'tender',
    clientName: 'test',
    log,
  });
  const kube = { get: async () => undefined, create: async () => ({}) };
  invitation = await inviteHost({
    dataDir,
    kube,
    schedulerName: 'tender',
    leaseNamespace: 'default',
    node: 'n',
  });
  hostBus = new HostBus(bus, new AbortController().signal, {
    admits: () => true,
    onInvalidMessage: expect.fail,
  });
  hostBus.subscribe(REPORT, (_, latest) => (report = latest));
  hostBus.serve(BODY, (_, { id }) => {
    const [uid] = id.split('.');
    const annotations = uid === 'job' ? { 'scheduling.tender/simulate-run-for': '10ms' } : {};
    const body = JSON.stringify({
      metadata: { uid, namespace: 'default', name: uid, labels: {}, annotations },
      spec: {
        restartPolicy: uid === 'job' ? 'Never' : 'Always',
        containers: [{ name: 'main', image: 'app' }],
      },
      volumes: [],
      registries: [],
    });
    return { data: btoa(body), total: body.length };
  });
  await bus.connection.flush();
});

afterAll(async () => {
  await bus.close();
  await servers.stop();
  rmSync(dataDir, { recursive: true });
});

const want = (set) =>
  hostBus.publish('n', WANTED, { number: { epoch: 1, counter: ++counter }, launches: [], pods: [], ...set });
const reports = (expected) => eventually(() => expect(report).toMatchObject(expected));

async function start(variables = {}) {
  const agent = { stream: undefined, subscriptions: [], last: {}, recovering: false };
  const send = (event) => {
    const text = JSON.stringify(event);
    agent.stream.write(`${Buffer.byteLength(text)}\n${text}`);
  };
  const server = createServer(async (request, response) => {
    const { subscribe, update } = await json(request);
    if (subscribe) {
      agent.stream = response.writeHead(200);
      agent.subscriptions.push(subscribe);
      return send({ type: 'SUBSCRIBED', subscribed: { agent_info: { hostname: 'n' } } });
    }
    response.writeHead(agent.recovering ? 503 : 202).end();
    if (agent.recovering) return;
    agent.last[update.status.task_id.value] = update.status;
    send({ type: 'ACKNOWLEDGED', acknowledged: update.status });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  report = undefined;
  const executor = new TenderProcess(['mesos', 'executor'], {
    MESOS_FRAMEWORK_ID: 'F',
    MESOS_EXECUTOR_ID: 'E',
    MESOS_AGENT_ENDPOINT: `127.0.0.1:${server.address().port}`,
    MESOS_SANDBOX: mkdtempSync(join(dataDir, 'sandbox')),
    MESOS_CHECKPOINT: '1',
    TENDER_DATA_DIR: join(dataDir, 'executors'),
    MESOS_EXECUTOR_SHUTDOWN_GRACE_PERIOD: '20secs',
    ...variables,
  });
  onTestFinished(async () => {
    await executor.stop('SIGKILL');
    server.close().closeAllConnections();
    expect(executor.output).not.toContain(invitation.nats.seed);
  });
  await executor.says(/subscribed to the agent/);

  const deliver = (uid, nats = invitation.nats) => {
    const terms = { allows: [], simulated: true };
    const data = btoa(
      JSON.stringify({ format: 1, launch: launchOf(uid), invitation: { ...invitation, nats }, terms }),
    );
    const task = { name: uid, task_id: { value: `${uid}.1` }, agent_id: { value: 'A1' }, data };
    send({ type: 'LAUNCH', launch: { task } });
  };
  const reaches = (uid, state, more = {}) =>
    eventually(() => expect(agent.last[`${uid}.1`]).toMatchObject({ state, ...more }));
  const run = async (...uids) => {
    for (const uid of uids) deliver(uid);
    await reports({ agent: 'A1', state: 'open' });
    want({ launches: [...uids, 'undelivered'].map(launchOf) });
    await reports({ tasks: uids.map(() => ({ state: 'accepted' })) });
    want({ pods: uids.map((uid) => ({ id: `${uid}.1`, hash: 'h' })) });
    for (const uid of uids) await reaches(uid, uid === 'job' ? 'TASK_FINISHED' : 'TASK_RUNNING');
  };
  return { agent, executor, send, deliver, reaches, run };
}

test("runs, finishes and kills tasks, survives the agent's restart, and shuts down", async () => {
  const { agent, executor, send, reaches, run } = await start();
  await run('web', 'job', 'doomed');

  agent.recovering = true;
  send({ type: 'KILL', kill: { task_id: { value: 'doomed.1' } } });
  await executor.says(/could not send TASK_KILLED/);
  agent.stream.destroy();
  await eventually(() => expect(agent.subscriptions).toHaveLength(2));
  expect(agent.subscriptions[1].unacknowledged_updates.at(-1).status.state).toBe('TASK_KILLED');
  agent.recovering = false;
  await reaches('doomed', 'TASK_KILLED');
  await reports({ tasks: [{ state: 'running' }, { state: 'ended' }, { fault: { reason: 'TaskKilled' } }] });

  send({ type: 'SHUTDOWN' });
  await reports({ state: 'gone', tasks: [{ state: 'ended', disrupted: true }, {}, {}] });
  want({ released: true });
  expect(await executor.exited()).toBe(0);
  await reaches('web', 'TASK_KILLED');
});

test('without checkpointing, a lost agent ends the pods and the executor', async () => {
  const earlier = report?.revision ?? 0;
  const { agent, executor, run } = await start({ MESOS_CHECKPOINT: '0' });
  await run('web');
  expect(report.revision).toBeGreaterThan(earlier);
  agent.stream.destroy();
  await reports({ state: 'gone', tasks: [{ fault: { reason: 'ExecutorStopped' } }] });
  want({ released: true });
  expect(await executor.exited()).toBe(1);
});

test('a credential that NATS refuses fails the task with that cause', async () => {
  const { executor, deliver, reaches } = await start();
  deliver('web', { ...invitation.nats, jwt: `${invitation.nats.jwt}x` });
  await reaches('web', 'TASK_FAILED', { message: expect.stringContaining('NATS refuses') });
  expect(await executor.exited()).toBe(1);
});

test('a connection that its credential ends is opened again with the renewed one', async () => {
  const { agent, send, deliver } = await start();
  const expires = Math.ceil(Date.now() / 1000) + 4;
  const { nats } = await admitHost(readIssuer(natsIssuerFile(dataDir)), invitation, expires);
  deliver('web', nats);
  await reports({ state: 'open' });
  send({ type: 'MESSAGE', message: { data: btoa(JSON.stringify({ format: 1, invitation })) } });
  await eventually(() => expect(Date.now()).toBeGreaterThan((expires + 1) * 1000));
  await eventually(() => {
    want({ launches: [launchOf('web')] });
    expect(report).toMatchObject({ state: 'open', tasks: [{ state: 'accepted' }] });
  });
  expect(agent.last['web.1'].state).toBe('TASK_STARTING');
});

test('a data folder in the sandbox is refused', async () => {
  const { deliver, reaches } = await start({ MESOS_SANDBOX: dataDir });
  deliver('web');
  await reaches('web', 'TASK_FAILED', { message: expect.stringContaining('is in the Mesos sandbox') });
});

test('an idle executor exits', async () => {
  const { executor } = await start({ TENDER_IDLE_TIMEOUT: '2s' });
  expect(await executor.exited()).toBe(0);
});
