import { hash, randomUUID } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Bus, HostBus } from '@tender/bus';
import { BODY, BODY_CHUNK_BYTES, LOG_CHUNK, LOG_DEMAND, REPORT, WANTED } from '@tender/contracts';
import { inviteHost, revokeHost } from '@tender/credentials';
import { eventually, TenderProcess } from '@tender/harness';
import { Servers, startNats } from '@tender/sandbox';
import { createLogger } from '@tender/service';
import { dump } from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';

// The real command on a real NATS, with the test in the relay's place.

const SECRET = 'hunter2-'.repeat(50_000);
const digest = (value: string) => `sha256:${hash('sha256', value).slice(0, 12)}`;

const bodyOf = (uid: string, secret: string) => ({
  metadata: {
    uid,
    namespace: 'default',
    name: uid,
    labels: {},
    annotations: uid === 'job' ? { 'scheduling.tender/simulate-run-for': '10ms' } : {},
  },
  spec: {
    restartPolicy: uid === 'job' ? 'Never' : 'Always',
    containers: [
      {
        name: 'main',
        image: 'app',
        env: [{ name: 'PASSWORD', value: 'hunter2' }],
        volumeMounts: [{ name: 'keys', mountPath: '/keys' }],
      },
    ],
  },
  volumes: [{ name: 'keys', files: [{ path: 'key', mode: 0o600, data: btoa(secret) }] }],
  registries: [],
});

async function setUp() {
  const dataDir = mkdtempSync(join(tmpdir(), 'tender lend '));
  const servers = await Servers.open(dataDir, { randomPorts: true });
  const nats = await startNats(servers);
  const bus = await Bus.connect({
    ...nats,
    schedulerName: 'tender',
    clientName: 'test',
    log: createLogger('error'),
  });
  const processes = [];
  onTestFinished(async () => {
    await Promise.all(processes.map((process) => process.stop('SIGKILL')));
    await bus.close();
    await servers.stop();
    rmSync(dataDir, { recursive: true });
  });
  const kube = { get: async () => undefined, create: async () => ({}), delete: async () => ({}) };
  const host = { dataDir, kube, schedulerName: 'tender', leaseNamespace: 'default', node: 'desk' };
  const invite = join(dataDir, 'invitation');
  writeFileSync(
    invite,
    `\uFEFF${dump(await inviteHost(host), { skipInvalid: true })}`.replaceAll('\n', '\r\n'),
  );

  const hostBus = new HostBus(bus, new AbortController().signal, {
    admits: () => true,
    onInvalidMessage: expect.fail,
  });
  const fromHost = { report: undefined, log: '' };
  hostBus.subscribe(REPORT, (_, report) => (fromHost.report = report));
  hostBus.subscribe(LOG_CHUNK, (_, { data, error = '' }) => (fromHost.log += atob(data) + error));
  hostBus.serve(BODY, (_, { id, hash, offset }) => {
    const json = Buffer.from(JSON.stringify(bodyOf(id.split('.')[0], hash === 'first' ? SECRET : hash)));
    return { data: json.toString('base64', offset, offset + BODY_CHUNK_BYTES), total: json.length };
  });
  await bus.connection.flush();

  let counter = 0;
  const want = (set) =>
    hostBus.publish('desk', WANTED, {
      number: { epoch: 1, counter: ++counter },
      launches: [],
      pods: [],
      ...set,
    });
  const reports = (expected) => eventually(() => expect(fromHost.report).toMatchObject(expected));
  // A home of its own, so that a take-back finds no other loan.
  const tender = (...args: string[]) => {
    processes.push(new TenderProcess(args, { XDG_DATA_HOME: join(dataDir, 'home') }));
    return processes.at(-1);
  };
  const takeBack = () => tender('lend', '--take-back', '--simulate');
  const lend = (...flags: string[]) => {
    fromHost.report = undefined;
    const usual = ['--invite', invite, '--cpu', '2', '--memory', '1Gi', '--simulate', '--data-dir', dataDir];
    return tender('lend', ...usual, ...flags);
  };
  const run = async (...uids: string[]) => {
    await reports({ state: 'open' });
    want({
      launches: uids.map((uid) => ({
        id: `${uid}.1`,
        namespace: 'default',
        name: uid,
        requests: {},
        ports: [],
      })),
    });
    await reports({ tasks: uids.map(() => ({ state: 'accepted' })) });
    want({ pods: uids.map((uid) => ({ id: `${uid}.1`, hash: 'first' })) });
    await reports({
      tasks: uids.map((uid) => ({ status: { phase: uid === 'job' ? 'Succeeded' : 'Running' } })),
    });
  };
  return { dataDir, servers, host, hostBus, fromHost, want, reports, lend, takeBack, run };
}

test('a host runs pods, serves their logs, keeps them across restarts, and is taken back', async () => {
  const { dataDir, hostBus, fromHost, want, reports, lend, run } = await setUp();
  const first = lend();
  await run('web', 'job');
  await first.says(/lending 2 cpu, 1Gi memory[^]*running: default\/web/);
  const before = fromHost.report;

  const options = { container: 'main', follow: true };
  hostBus.publish('desk', LOG_DEMAND, { stream: randomUUID(), task: 'web.1', options, received: 0 });
  await eventually(() => expect(fromHost.log).toContain(`file /keys/key ${digest(SECRET)}`));
  const pods = [{ id: 'web.1', hash: 'second' }, { id: 'job.1' }];
  want({ pods, complaint: 'its clock is wrong' });
  await eventually(() => expect(fromHost.log).toContain(`changed file /keys/key ${digest('second')}`));
  expect(fromHost.log).toMatch(/simulated[^]*hostname web\nlimits cpu=2 memory=1Gi\nenv PASSWORD sha256:/);
  await first.says(/the relay says: its clock is wrong/);
  for (const entry of readdirSync(join(dataDir, 'lend'), { recursive: true, withFileTypes: true }))
    if (entry.name.endsWith('.json'))
      expect(readFileSync(join(entry.parentPath, entry.name), 'utf8')).not.toMatch(/hunter2|aHVudGVy/);

  await lend().says(/Another Tender .* is using/);
  await first.stop('SIGKILL');
  const second = lend();
  await reports({ agent: before.agent, tasks: before.tasks });
  expect(fromHost.report.revision).toBeGreaterThan(before.revision);
  expect(await second.stop('SIGUSR2')).toBe(0);

  const third = lend();
  await reports({ state: 'open' });
  third.signal('SIGTERM');
  await reports({
    state: 'gone',
    tasks: [{ disrupted: true, status: { phase: 'Failed' } }, before.tasks[1]],
  });
  want({ released: true });
  expect(await third.exited()).toBe(0);
  expect(third.output).not.toContain('has not confirmed');
  expect(readdirSync(join(dataDir, 'lend', 'simulated'))).toEqual([]);
});

test('a take-back ends without NATS, and the next start reports it', async () => {
  const { servers, fromHost, want, reports, lend, run } = await setUp();
  const first = lend();
  await run('web');
  await servers.stop('nats-server', 'SIGKILL');
  await first.says(/lost the connection/);
  expect(await first.stop()).toBe(0);
  const second = lend();
  await second.says(/cannot use NATS/);
  await startNats(servers);
  await second.says(/lending/);
  // Our own connection may have come back too late for its first report.
  await eventually(() => {
    want({ pods: [{ id: 'web.1' }] });
    expect(fromHost.report).toBeDefined();
  });
  await reports({ state: 'open', tasks: [{ state: 'ended', disrupted: true }] });
});

test('a full disk pauses the host, and the deadline ends the loan', async () => {
  const { want, reports, lend } = await setUp();
  const host = lend('--min-free-disk', '1Pi', '--for', '3s');
  await host.says(/nearly full[^]*the loan is ending/);
  await reports({ state: 'gone' });
  want({ released: true });
  expect(await host.exited()).toBe(0);
});

test('a restart keeps the end of its loan, and a take-back finds the loan with a live or a dead executor', async () => {
  const { dataDir, fromHost, want, reports, lend, takeBack, run } = await setUp();
  const first = lend('--for', '1h');
  await run('web');
  const { until } = fromHost.report.loan;
  await first.stop('SIGKILL');
  const second = lend('--for', '8h');
  await reports({ state: 'open' });
  expect(fromHost.report.loan.until).toBe(until);

  const takenBack = { state: 'gone', tasks: [{ disrupted: true, status: { reason: 'HostTakenBack' } }] };
  const ofLive = takeBack();
  await reports(takenBack);
  want({ released: true });
  expect([await ofLive.exited(), await second.exited()], ofLive.output).toEqual([0, 0]);
  expect(ofLive.output).toContain('the host is taken back');

  const third = lend('--for', '8h');
  await run('web');
  expect(fromHost.report.loan.until).toBeGreaterThan(until + 6 * 3600_000);
  await third.stop('SIGKILL');
  const ofDead = takeBack();
  await reports(takenBack);
  want({ released: true });
  expect(await ofDead.exited(), ofDead.output).toBe(0);
  expect(existsSync(join(dataDir, 'lend/simulated/web.json'))).toBe(false);
  await takeBack().says(/^nothing is lent$/m);
});

test('a start that fails ends the pods whose invitation has expired', async () => {
  const { dataDir, lend, run } = await setUp();
  const first = lend();
  await run('web');
  await first.stop('SIGKILL');
  const pod = join(dataDir, 'lend/simulated/web.json');
  expect(existsSync(pod)).toBe(true);
  // As the release leaves the folder.
  rmSync(join(dataDir, 'lend/loan.json'), { force: true });
  const invite = join(dataDir, 'invitation');
  writeFileSync(invite, readFileSync(invite, 'utf8').replace(/(expiresAt: .)\d{4}/, '$12020'));

  const second = lend();
  expect(await second.exited()).toBe(2);
  expect(second.output).toContain('expired at 2020');
  expect(existsSync(pod)).toBe(false);
});

test('a revoked invitation ends the loan, and is refused afterwards', async () => {
  const { host, lend, run } = await setUp();
  const first = lend();
  await run('web');
  await revokeHost(host);
  expect(await first.exited()).toBe(1);
  expect(first.output).toMatch(/revoked[^]*default\/web ended as Failed/);
  const second = lend();
  expect(await second.exited()).toBe(1);
  expect(second.output).toContain('NATS refuses the invitation for desk');
});
