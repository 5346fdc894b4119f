import { createUser, decode } from '@nats-io/jwt';
import { connectToNats } from '@tender/bus';
import { eventually, startLoneNats } from '@tender/harness';
import * as hostOs from '@tender/host-os';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as accounts from './accounts.js';
import { natsFile } from './files.js';
import { loadLocalNats, pushRevocations } from './local-server.js';
import { markRevoked, recordUser } from './revocations.js';

/** A real NATS, and the lengths of the lists that it is sent, in order. */
async function setUp() {
  const { dataDir, nats } = await startLoneNats();
  const access = loadLocalNats(dataDir);
  const witness = await connectToNats({ ...nats, user: access.keys.system.user });
  onTestFinished(() => witness.close());
  const lengths = [];
  witness.subscribe(`$SYS.REQ.ACCOUNT.${accounts.hostsAccountOf(access.keys).id}.CLAIMS.UPDATE`, {
    callback: (_error, message) =>
      void lengths.push(Object.keys(decode(message.string()).nats.revocations).length),
  });
  await witness.flush();
  const revoke = (node, patienceMs) => {
    recordUser(dataDir, node, createUser().getPublicKey(), 4_000_000_000);
    markRevoked(dataDir, node);
    return pushRevocations(access, patienceMs);
  };
  return { dataDir, revoke, pushes: () => witness.flush().then(() => lengths) };
}

test('a command that is slow to sign its list does not send it after a newer one', async () => {
  const { revoke, pushes } = await setUp();
  const { accountJwts } = accounts;
  const locking = vi.spyOn(hostOs, 'lockFolder');
  let second;
  vi.spyOn(accounts, 'accountJwts').mockImplementationOnce(async (...args) => {
    let hasOvertaken = false;
    second = revoke('b').then(() => (hasOvertaken = true));
    await eventually(() => expect(hasOvertaken || locking.mock.results.at(-1)?.type === 'throw').toBe(true));
    return accountJwts(...args);
  });
  onTestFinished(() => void vi.restoreAllMocks());

  await revoke('a');
  await second;

  expect(await pushes()).toEqual([1, 2, 2]);
});

test('a command that is stuck does not hold a revocation back, and is named', async () => {
  const { dataDir, revoke, pushes } = await setUp();
  hostOs.lockFolder(natsFile(dataDir, 'pushing'));

  await expect(revoke('a', 100)).rejects.toThrow(`process ${process.pid} is stuck`);

  expect(await pushes()).toEqual([1]);
});
