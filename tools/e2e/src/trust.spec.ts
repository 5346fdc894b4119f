import { jetstreamManager } from '@nats-io/jetstream';
import { PermissionViolationError, type NatsConnection } from '@nats-io/transport-node';
import { Bus, connectToNats, HostBus, hostSubjects } from '@tender/bus';
import { BODY, Invitation, recordOfConfigMap } from '@tender/contracts';
import { eventually, node, numbered, TenderProcess, type TestCluster } from '@tender/harness';
import { listAll } from '@tender/kube';
import type { ConfigMap } from '@tender/kube-model';
import { startNats } from '@tender/sandbox';
import { generate } from 'selfsigned';
import { expect, onTestFinished } from 'vitest';
import { joinBus } from './bus-client.js';
import { test } from './fixtures.js';

const prefixOf = (host: string) => hostSubjects('tender', host).prefix;

async function dial({ node, nats: { url, ca, ...user } }: Invitation): Promise<NatsConnection> {
  const inboxPrefix = hostSubjects('tender', node).inbox;
  const connection = await connectToNats({ url, ca, user }, { reconnect: false, inboxPrefix });
  onTestFinished(() => connection.close());
  return connection;
}

const expectShutOut = (invitation: Invitation) =>
  expect(dial(invitation)).rejects.toThrow(/authori[sz]ation/i);

/**
 * The errors that NATS sends from now until it closes the connection. `closed()` is no guide: it gives EPIPE in place
 * of the server's reason if the client was writing just then.
 */
async function errorsUntilClosed(connection: NatsConnection): Promise<string> {
  const messages: string[] = [];
  for await (const status of connection.status())
    if (status.type === 'error') messages.push(status.error.message);
  return messages.join();
}

/** The subjects of what arrives. */
function collect(connection: NatsConnection, subject: string, queue?: string): string[] {
  const received: string[] = [];
  connection.subscribe(subject, {
    queue,
    callback: (error, message) => void (error ?? received.push(message.subject)),
  });
  return received;
}

/** The subjects that NATS refuses. */
function refusalsOf(connection: NatsConnection): string[] {
  const refused: string[] = [];
  void (async () => {
    for await (const status of connection.status())
      if (status.type === 'error' && status.error instanceof PermissionViolationError)
        refused.push(status.error.subject);
  })();
  return refused;
}

async function records({ kube }: TestCluster, namespace = 'kube-system') {
  const all = await listAll<ConfigMap>(kube, `/api/v1/namespaces/${namespace}/configmaps`);
  return all.filter(({ metadata }) => metadata.name.includes('.host.')).map(recordOfConfigMap);
}

async function invited(cluster: TestCluster, home: string, ...args: string[]) {
  const process = new TenderProcess(['invite', ...args, '--data-dir', cluster.servers.folder(home)]);
  expect(await process.exited(), process.output).toBe(0);
  const { stdout, output } = process;
  return { invitation: Invitation.parse(JSON.parse(stdout)), note: output.replace(stdout, '') };
}

async function tender(cluster: TestCluster, home: string, ...args: string[]) {
  const process = new TenderProcess([...args, '--data-dir', cluster.servers.folder(home)]);
  return { code: await process.exited(), output: process.output };
}

test('a host reads only its own subjects', async ({ cluster }) => {
  const { connection: services } = await joinBus(cluster);
  const host = await dial((await cluster.invite('a')).invitation);
  const refused = refusalsOf(host);
  const forbidden = [
    `${prefixOf('b')}.down.wanted`,
    `${prefixOf('b')}.down.inbox.>`,
    `${prefixOf('b')}.up.report`,
    `${prefixOf('a.down')}.down.>`,
    `${prefixOf('a')}.>`,
    'tender.tender.host.*.down.>',
    'tender.*.host.a.down.>',
    'tender.tender.>',
    '_INBOX.>',
    '$JS.>',
    '$SYS.>',
    '>',
  ];
  const leaked = [undefined, 'a-queue'].flatMap((queue) =>
    forbidden.map((subject) => collect(host, subject, queue)),
  );
  const own = collect(host, `${prefixOf('a')}.down.>`);
  await host.flush();

  for (const subject of forbidden) services.publish(subject.replace(/[*>]/g, 'b'));
  services.publish(`${prefixOf('a')}.down.wanted`);
  await eventually(() => expect(own).toEqual([`${prefixOf('a')}.down.wanted`]));
  expect(leaked.flat()).toEqual([]);
  expect(refused).toEqual([...forbidden, ...forbidden]);
});

test('a host speaks only as itself, and cannot reach JetStream', async ({ cluster }) => {
  const { connection: services } = await joinBus(cluster);
  const { streams } = await jetstreamManager(services);
  await streams.add({ name: 'claims', subjects: ['tender.tender.claims.>'] });
  const received = collect(services, '>');
  await services.flush();

  const host = await dial((await cluster.invite('a')).invitation);
  const refused = refusalsOf(host);
  const forbidden = [
    `${prefixOf('b')}.up.report`,
    `${prefixOf('b')}.down.wanted`,
    `${prefixOf('b')}.down.inbox.1`,
    `${prefixOf('a')}.down.wanted`,
    'tender.other.host.a.up.report',
    'tender.tender.offers',
    'tender.tender.claims.1',
    '_INBOX.1',
    '$JS.API.INFO',
    '$JS.API.STREAM.MSG.GET.claims',
    '$JS.API.STREAM.DELETE.claims',
    '$SYS.REQ.ACCOUNT.PING.CONNZ',
  ];
  for (const subject of forbidden) host.publish(subject);
  const report = `${prefixOf('a')}.up.report`;
  host.publish(report, new Uint8Array(6 * 1024 * 1024));

  await eventually(() => expect(received).toContain(report));
  expect(received.filter((subject) => forbidden.includes(subject))).toEqual([]);
  await eventually(() => expect(refused).toEqual(forbidden));
  expect((await streams.info('claims')).state.messages).toBe(0);
});

test("the relay answers a host only under that host's prefix", async ({ cluster }) => {
  const bus = await joinBus(cluster);
  const served: string[] = [];
  const problems: string[] = [];
  const hosts = {
    admits: () => true,
    onInvalidMessage: (...said: string[]) => problems.push(said.join(': ')),
  };
  new HostBus(bus, new AbortController().signal, hosts).serve(BODY, (node) => (served.push(node), 'no'));
  const foreign = [`${prefixOf('b')}.down.inbox.1`, 'tender.tender.offers', '$JS.API.STREAM.DELETE.claims'];
  const received = foreign.map((subject) => collect(bus.connection, subject));
  await bus.connection.flush();

  const { invitation } = await cluster.invite('a');
  const { url, ...user } = invitation.nats;
  const host = await Bus.connect({ ...bus.options, url, user, host: 'a' });
  onTestFinished(() => host.close());
  const question = { id: 'uid.1', hash: 'hash', offset: 0 };
  const sent = Promise.withResolvers<Uint8Array>();
  bus.connection.subscribe(host.subjectOf(BODY), { callback: (_, { data }) => sent.resolve(data) });
  await bus.connection.flush();
  const ask = () => expect(host.request(BODY, question, { timeoutMs: 45_000 })).rejects.toThrow(/\bno$/);

  await ask();
  for (const reply of foreign) host.connection.publish(host.subjectOf(BODY), await sent.promise, { reply });
  await ask();
  await bus.connection.flush();
  expect(served).toEqual(['a', 'a']);
  expect(received.flat()).toEqual([]);
  expect(problems).toEqual(["a: its reply subject is not the host's own"]);
});

test('an invitation that expires cuts its host off', async ({ cluster }) => {
  const { invitation } = await cluster.invite('brief', { expiresInMs: 2000 });
  // On a busy machine it may be over before the host connects.
  const host = await dial(invitation).catch(() => undefined);
  if (host) expect(await errorsUntilClosed(host)).toMatch(/expired/i);
  await eventually(() => expectShutOut(invitation));
});

test('a revoked or replaced invitation stays dead after a restart and the loss of the store', async ({
  cluster,
}) => {
  const invite = async (name: string) => (await cluster.invite(name)).invitation;
  const names = numbered('revoked', 4);
  const [kept, ...dead] = await Promise.all(['kept', 'replaced', ...names].map(invite));
  const bystander = await dial(kept);
  const closings = (await Promise.all(dead.map(dial))).map(errorsUntilClosed);

  const [replacement] = await Promise.all([invite('replaced'), ...names.map((name) => cluster.revoke(name))]);
  for (const errors of await Promise.all(closings)) expect(errors).toMatch(/revoked/i);
  await bystander.flush();
  expect((await records(cluster)).map(({ node }) => node)).toEqual(['kept', 'replaced']);

  const check = () => Promise.all([...dead.map(expectShutOut), dial(kept), dial(replacement)]);
  await check();
  await cluster.servers.stop('nats-server');
  await startNats(cluster.servers);
  await check();
  await cluster.loseNats();
  await check();
});

test('tender invite and tender revoke work through a running tender up', async ({ cluster }) => {
  const run = (...args: string[]) => tender(cluster, 'own', ...args);
  const refusal = (says: RegExp) => ({ code: 1, output: expect.stringMatching(says) });
  expect(await run('invite', 'a')).toEqual(refusal(/`tender up` has not run in/));

  await cluster.create(node('real'), node('lab.a', { labels: { 'scheduling.tender/lent': 'true' } }));
  const flags = ['--nats-tls', '--lease-namespace=default', '--scheduler-name=night'];
  const up = await cluster.up({ ownBus: true, home: 'own', flags }).ready();
  expect(await run('invite', 'real')).toEqual(refusal(/real is a Node of the cluster/));

  const terms = ['--expires=2h', '--namespace=x,y', '--namespace=z', '--address=192.0.2.0/24'];
  const { invitation, note } = await invited(cluster, 'own', 'lab.a', ...terms);
  expect(note).toBe(
    'lab.a is invited for pods of the namespaces x, y, z. Its address is published if it is in 192.0.2.0/24.\n',
  );
  const { nats, ...said } = invitation;
  expect(said).toMatchObject({ schedulerName: 'night', node: 'lab.a', namespaces: ['x', 'y', 'z'] });
  expect((Date.parse(said.expiresAt) - Date.now()) / 3_600_000).toBeCloseTo(2, 1);
  expect(nats.url).toMatch(/^tls:\/\/127\.0\.0\.1:/);
  expect(await records(cluster, 'default')).toEqual([
    { ...said, addresses: ['192.0.2.0/24'], user: expect.stringMatching(/^U/) },
  ]);

  const errors = errorsUntilClosed(await dial(invitation));
  expect((await run('revoke', 'lab.a')).code).toBe(0);
  expect(await errors).toMatch(/revoked/i);
  expect(await records(cluster, 'default')).toEqual([]);
  expect(await run('revoke', 'lab.a')).toEqual(refusal(/lab.a has no invitation/));

  await up.stop();
  expect(await run('invite', 'a')).toEqual(refusal(/`tender up` is not running in/));
  expect(up.output).not.toMatch(/\bS[OAU][A-Z2-7]{56}\b/);
  await cluster.up({ home: 'own' }).ready();
  expect(await run('revoke', 'a')).toEqual(refusal(/need a `tender up` without --nats-url/));
});

test("a certificate of one's own serves the advertised name, and the services on loopback", async ({
  cluster,
}) => {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'bus.example' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'bus.example' }] }],
  });
  const both = cluster.writeFile('both.pem', `${cert}\n${key}`);
  const files = ['cert', 'key', 'ca'].map((part) => `--nats-tls-${part}=${both}`);
  const up = (...flags: string[]) => cluster.up({ ownBus: true, home: 'named', flags: [...files, ...flags] });

  await up('--nats-advertise=other.example').says(/--nats-tls-cert does not cover other.example/);
  await up('--nats-advertise=bus.example:443').ready();
  const { invitation, note } = await invited(cluster, 'named', 'a');
  expect(note).toMatch(/^a is invited for pods of the namespace default\. Its address is not published/);
  expect(await records(cluster)).toMatchObject([{ namespaces: ['default'], addresses: [] }]);
  const { nats } = invitation;
  expect(nats.url).toBe('tls://bus.example:443');
  expect(nats.ca).toContain('CERTIFICATE');
  expect(nats.ca).not.toContain('PRIVATE');
  await cluster.run('binder', { ownBus: true, home: 'named' }).ready();
});
