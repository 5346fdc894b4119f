// NATS is real. A variable stands in for the ConfigMap.
import { createHmac } from 'node:crypto';
import { decode, encodeAccount, encodeUser, fromSeed } from '@nats-io/jwt';
import { Prefix } from '@nats-io/nkeys';
import { Codec } from '@nats-io/nkeys/lib/codec.js';
import { connectToNats } from '@tender/bus';
import { ensureKeys, hostsAccountOf, HostSigner, makeHostKey } from '@tender/credentials';
import { startLoneNats } from '@tender/harness';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AccountPublisher } from './account-publisher.js';
import { IssuedKeysStore } from './issued-keys-store.js';

async function setUp() {
  const { dataDir, nats } = await startLoneNats();
  const keys = await ensureKeys(dataDir);
  let stored;
  const configMaps = {
    versionOf: async () => stored?.metadata.resourceVersion,
    get: async () => stored,
    put: async ({ data }, version = '') => (stored = { metadata: { resourceVersion: `${version}1` }, data }),
  };
  const connect = async () => {
    const connection = await connectToNats({ ...nats, user: keys.system.user });
    onTestFinished(() => connection.close());
    return connection;
  };
  const startGateway = async () => {
    const store = new IssuedKeysStore(configMaps, keys);
    const publisher = new AccountPublisher({ connection: await connect() }, keys, store);
    const revoke = async () => {
      const { publicKey } = makeHostKey({ schedulerName: 'tender', node: 'lab' });
      await store.update((all) => ({ ...all, revoked: { ...all.revoked, [publicKey]: 4_000_000_000 } }));
      await publisher.publish();
    };
    return { store, publisher, revoke };
  };
  const witness = await connect();
  const pushed = [];
  witness.subscribe(`$SYS.REQ.ACCOUNT.${hostsAccountOf(keys).id}.CLAIMS.UPDATE`, {
    callback: (_error, message) => void pushed.push(decode(message.string())),
  });
  await witness.flush();
  return { nats, keys, configMaps, startGateway, pushes: () => witness.flush().then(() => pushed) };
}

test('a gateway whose read was slow does not send its list after a newer one', async () => {
  const { startGateway, pushes } = await setUp();
  const [slow, quick] = [await startGateway(), await startGateway()];
  await quick.revoke();
  const read = slow.store.read.bind(slow.store);
  vi.spyOn(slow.store, 'read').mockImplementationOnce(() => read().finally(quick.revoke));

  await slow.publisher.publish();

  expect((await pushes()).map(({ nats }) => Object.keys(nats.revocations).length)).toEqual([1, 2, 2]);
});

test('each list is dated after the one before, although the clock stands still or is behind', async () => {
  const { startGateway, pushes } = await setUp();
  const gateway = await startGateway();
  const start = Math.floor(Date.now() / 1000);
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());

  for (const seconds of [start, start, start - 60]) {
    clock.mockReturnValue(seconds * 1000);
    await gateway.revoke();
  }

  expect((await pushes()).map(({ iat }) => iat - start)).toEqual([0, 1, 2]);
});

test("the first release's ConfigMap still admits its hosts, and new ones beside them", async () => {
  const { nats, keys, configMaps, startGateway } = await setUp();
  const host = { schedulerName: 'tender', node: 'lab' };
  const [kept, revoked, fresh] = [1, 2, 3].map(() => makeHostKey(host));
  const exp = 4_000_000_000;
  const signer = fromSeed(
    Codec.encodeSeed(
      Prefix.Account,
      createHmac('sha256', keys.account.seed).update('tender hosts s').digest(),
    ),
  );
  const revocations = { [revoked.publicKey]: exp };
  const account = { revocations, signing_keys: [signer.getPublicKey()] };
  await configMaps.put({
    data: {
      'register.json': JSON.stringify({ format: 1, salt: 's', issued: {}, revoked: revocations }),
      'account.jwt': await encodeAccount('tender', keys.account.id, account, { signer: keys.operator.seed }),
    },
  });
  const asReleased = ({ publicKey }) =>
    encodeUser('lab', publicKey, signer, { issuer_account: keys.account.id }, { exp });
  const dial = async ({ seed }, jwt) =>
    (await connectToNats({ ...nats, user: { seed, jwt: await jwt } }, { reconnect: false })).close();

  await (await startGateway()).publisher.publish();

  await dial(kept, asReleased(kept));
  await dial(fresh, new HostSigner(keys, 's').userJwt(host, fresh.publicKey, exp));
  await expect(dial(revoked, asReleased(revoked))).rejects.toThrow(/authori[sz]ation/i);
});
