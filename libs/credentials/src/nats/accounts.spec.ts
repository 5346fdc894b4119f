// Against a real NATS. The users here have no limits of their own, so that only their account holds them.
import { decode, encodeAccount } from '@nats-io/jwt';
import { connectToNats } from '@tender/bus';
import { eventually, startLoneNats } from '@tender/harness';
import { expect, onTestFinished, test } from 'vitest';
import { accountJwts } from './accounts.js';
import { natsIssuerFile, readIssuer } from './issuer.js';
import { issueUser } from './keys.js';
import { loadLocalNats, pushAccountJwts, pushRevocations } from './local-server.js';
import { markRevoked, recordUser } from './revocations.js';

const FAR_OFF = 4_000_000_000;
const UP = 'tender.tender.host.a.up.body';
const INBOX = 'tender.tender.host.a.down.inbox';

async function setUp() {
  const { dataDir, nats } = await startLoneNats();
  const access = loadLocalNats(dataDir);
  const dial = async (user, inboxPrefix = INBOX) => {
    const connection = await connectToNats({ ...nats, user }, { reconnect: false, inboxPrefix });
    onTestFinished(() => connection.close());
    return connection;
  };
  const services = await dial(nats.user, '_INBOX');
  const heard = [];
  services.subscribe('>', {
    callback: (_error, message) => (heard.push(message.subject), message.respond('yes')),
  });
  await services.flush();
  const issue = (seed = readIssuer(natsIssuerFile(dataDir)).seed) => issueUser(seed, 'a', {}, FAR_OFF);
  return { access, dial, issue, heard };
}

test("whatever its rights, a user from the issuer reaches only hosts' subjects", async () => {
  const { dial, issue, heard } = await setUp();
  const host = await dial((await issue()).user);
  for (const subject of ['tender.tender.offers', 'tender.tender.host.b.down.wanted']) host.publish(subject);
  const { error } = (await host.request('$JS.API.STREAM.NAMES').catch(() => undefined))?.json() ?? {
    error: 'none',
  };
  expect(error, 'JetStream must not serve it').toBeDefined();
  expect((await host.request(UP, '', { timeout: 30_000 })).string()).toBe('yes');
  expect(heard.filter((subject) => !subject.startsWith(INBOX))).toEqual([UP]);
});

test('it has at most 32 subscriptions', async () => {
  const { dial, issue } = await setUp();
  const host = await dial((await issue()).user);
  const errors = [];
  void (async () => {
    for await (const { error } of host.status()) if (error) errors.push(error.message);
  })();
  for (let count = 1; count <= 32; count++) host.subscribe(`${INBOX}.${count}`);
  await host.flush();
  expect(errors).toEqual([]);
  host.subscribe(`${INBOX}.33`);
  await eventually(() => expect(errors.join()).toMatch(/maximum subscriptions/i));
});

test('hosts that use up their connections leave the services theirs', async () => {
  const { access, dial, issue } = await setUp();
  const { keys } = access;
  // The same account with a limit that is cheap to reach.
  const jwts = await accountJwts(keys);
  const { name, sub, nats } = decode(jwts.hosts);
  expect(nats.limits.conn).toBe(5000);
  const lowered = { ...nats, limits: { ...nats.limits, conn: 1 } };
  const hosts = await encodeAccount(name, sub, lowered, { signer: keys.operator.seed });
  await pushAccountJwts(await dial(keys.system.user), keys, { ...jwts, hosts });

  const { user } = await issue();
  await dial(user);
  // The client reports a closed socket instead, if it was writing just then.
  await expect(dial(user)).rejects.toThrow(/maximum account active connections|EPIPE|ECONNRESET/i);
  await dial(keys.account.user);
});

test("a host that was invited into the services' account is served until it is revoked", async () => {
  const { access, dial, issue } = await setUp();
  const { id, user } = await issue(access.keys.account.seed);
  recordUser(access.dataDir, 'a', id, FAR_OFF);
  expect((await (await dial(user)).request(UP, '', { timeout: 30_000 })).string()).toBe('yes');

  markRevoked(access.dataDir, 'a');
  await pushRevocations(access);
  await expect(dial(user)).rejects.toThrow(/authori[sz]ation/i);
});
