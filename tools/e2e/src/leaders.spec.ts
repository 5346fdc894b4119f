import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { eventually, node, play, pod, TenderProcess, type TestCluster } from '@tender/harness';
import { expect, onTestFinished } from 'vitest';
import { test } from './fixtures.js';

const WHOLE_NODE = { requests: { cpu: '4' } };
const SHORT_LEASE = ['--lease-duration', '5s'];

/** Leaves one node full and one free. */
async function startLeader(cluster: TestCluster, flags = SHORT_LEASE): Promise<TenderProcess> {
  const leader = await cluster.up({ home: 'first', flags }).ready();
  await play(cluster, [
    { create: [node('n1'), pod('a', WHOLE_NODE)] },
    { expect: { a: 'n1' } },
    { create: [node('n2')] },
  ]);
  return leader;
}

async function expectScheduling(cluster: TestCluster): Promise<void> {
  await play(cluster, [
    { create: [pod('b', WHOLE_NODE)] },
    { expect: { b: 'n2' } },
    { create: [pod('c', WHOLE_NODE)] },
    { expect: { c: 'waits' } },
  ]);
}

async function expectRole(tender: TenderProcess, role: 'active' | 'standby'): Promise<void> {
  await eventually(async () => {
    const { status, text } = await tender.probe('/readyz');
    expect(text).toContain(`queue: ${role}\noffers: ${role}`);
    expect(status).toBe(200);
  });
}

test('a second Tender on another bus is refused while the first lives, and succeeds it once it is killed', async ({
  cluster,
}) => {
  const first = await startLeader(cluster);

  const second = cluster.up({ home: 'second', ownBus: true, flags: SHORT_LEASE });

  expect(await second.exited()).toBe(1);
  expect(second.output).toMatch(/another Tender with the scheduler name "tender" is running.*another bus/);
  expect(second.output).not.toContain('tender is ready');
  await expectRole(first, 'active');

  await first.stop('SIGKILL');
  await cluster.up({ home: 'second', ownBus: true }).ready();
  await expectScheduling(cluster);
});

test('a leader that alone has lost NATS gives way to a standby, and comes back as one', async ({
  cluster,
}) => {
  const sockets = new Set();
  let cut = false;
  const line = createServer((socket) => {
    if (cut) return socket.destroy();
    sockets.add(socket);
    pipeline(socket, connect(Number(new URL(cluster.nats.url).port), '127.0.0.1'), socket, () => undefined);
  });
  onTestFinished(() => void line.close());
  await once(line.listen(0, '127.0.0.1'), 'listening');
  const leader = await startLeader(cluster, [
    ...SHORT_LEASE,
    '--nats-url',
    `nats://127.0.0.1:${line.address().port}`,
  ]);
  const standby = await cluster.up({ home: 'second' }).ready();

  cut = true;
  for (const socket of sockets) socket.destroy();

  await expectRole(standby, 'active');
  await expectScheduling(cluster);
  cut = false;
  await expectRole(leader, 'standby');
});

test('a standby that joins through the data folder is handed the Lease, and keeps the pool', async ({
  cluster,
}) => {
  // This Lease outlasts the test, so it must be handed over.
  const leader = await cluster
    .up({ flags: ['--node-selector', 'pool=batch', '--lease-duration', '10m'] })
    .ready();
  for (const service of ['queue', 'offers', 'binder']) {
    const joiner = new TenderProcess([
      'run',
      service,
      '--data-dir',
      cluster.servers.folder('tender'),
      '--http-port',
      '0',
    ]);
    cluster.tenders.push(joiner);
  }
  await Promise.all(cluster.tenders.map((tender) => tender.ready()));
  expect(await leader.stop()).toBe(0);

  await cluster.create(node('n1'), pod('a'));
  await eventually(async () => expect(await cluster.reasonOf('a')).toContain("scheduler's node selector"));
});
