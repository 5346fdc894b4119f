import { eventually, node, play, pod, TenderProcess, type TestCluster } from '@tender/harness';
import { expect } from 'vitest';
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

test('a second Tender on another bus is refused, and the first goes on', async ({ cluster }) => {
  await startLeader(cluster);

  const second = cluster.up({ home: 'second', ownBus: true, flags: SHORT_LEASE });

  expect(await second.exited()).toBe(1);
  expect(second.output).toMatch(/another Tender with the scheduler name "tender" is running.*another bus/);
  expect(second.output).not.toContain('tender is ready');
  await expectScheduling(cluster);
});

test('a Tender that was killed is succeeded by one on another bus', async ({ cluster }) => {
  await (await startLeader(cluster)).stop('SIGKILL');

  await cluster.up({ home: 'second', ownBus: true }).ready();

  await expectScheduling(cluster);
});

test.for([
  { signal: 'SIGKILL', flags: SHORT_LEASE },
  // This Lease outlasts the test, so it must be handed over.
  { signal: 'SIGTERM', flags: ['--lease-duration', '10m'] },
] as const)('a standby on the same bus takes over after $signal', async ({ signal, flags }, { cluster }) => {
  const leader = await startLeader(cluster, [...flags]);
  const standby = await cluster.up({ home: 'second' }).ready();
  await expectRole(standby, 'standby');

  await leader.stop(signal);

  await expectRole(standby, 'active');
  await expectScheduling(cluster);
});

test('a leader that was frozen past its Lease wakes up as a standby', async ({ cluster }) => {
  const leader = await startLeader(cluster);
  const standby = await cluster.up({ home: 'second' }).ready();

  leader.signal('SIGSTOP');
  await expectRole(standby, 'active');
  leader.signal('SIGCONT');

  await expectRole(leader, 'standby');
  await expectScheduling(cluster);
});

test('a standby that joins through the data folder keeps the pool', async ({ cluster }) => {
  const leader = await cluster.up({ flags: ['--node-selector', 'pool=batch'] }).ready();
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
    await joiner.ready();
  }
  expect(await leader.stop()).toBe(0);

  await cluster.create(node('n1'), pod('a'));
  await eventually(async () => expect(await cluster.reasonOf('a')).toContain("scheduler's node selector"));
});
