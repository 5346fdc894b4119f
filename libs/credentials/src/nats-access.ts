import { isDeepStrictEqual } from 'node:util';
import type { NatsConnection } from '@nats-io/transport-node';
import { connectToNats } from '@tender/bus';
import { messageOf } from '@tender/kube';
import * as z from 'zod';
import { natsFile, readNatsFile, writeNatsFile } from './nats-files.js';
import { accountJwt, NatsKeys, readKeys, type NatsUser } from './nats-keys.js';
import { readRevocations } from './nats-users.js';

const TIMEOUT_MS = 10_000;

const NatsLocation = z.object({
  /** For this machine. */
  local: z.object({ url: z.string(), ca: z.string().optional(), tlsName: z.string().optional() }),
  /** For invitations. */
  advertisedUrl: z.string(),
});
type NatsLocation = z.infer<typeof NatsLocation>;

/** What a process needs to manage the users of the NATS that was last started in a folder. */
export interface NatsAccess extends NatsLocation {
  readonly dataDir: string;
  readonly keys: NatsKeys;
}

const locationFile = (dataDir: string) => natsFile(dataDir, 'location.json');

export function recordLocation(dataDir: string, location: NatsLocation): void {
  writeNatsFile(locationFile(dataDir), location);
}

export function accessNats(dataDir: string): NatsAccess {
  const keys = readKeys(dataDir);
  const location = readNatsFile(locationFile(dataDir), NatsLocation);
  if (!keys || !location) throw new Error(`Tender has not started a NATS of its own in ${dataDir}`);
  return { dataDir, keys, ...location };
}

/** Reads a copy of `keys.json`. */
export function readKeysFile(file: string): NatsKeys {
  const keys = readNatsFile(file, NatsKeys);
  if (!keys) throw new Error(`there is no file ${file}`);
  return keys;
}

/** Throws unless the folder's own NATS answers. */
export async function checkNatsRuns(dataDir: string): Promise<void> {
  const access = accessNats(dataDir);
  await (await connectAs(access, access.keys.account.user)).close();
}

/** Tells the running server of every revocation in the folder. It drops those users' connections. */
export async function announceRevocations(access: NatsAccess): Promise<void> {
  const { dataDir, keys } = access;
  // The server ignores news of an account that nobody has used since its start.
  await checkNatsRuns(dataDir);
  const system = await connectAs(access, keys.system.user);
  try {
    let announced;
    // Our list may have overtaken a longer one from another command, so we look again afterwards.
    for (let list; !isDeepStrictEqual((list = readRevocations(dataDir)), announced); announced = list)
      await announceAccount(system, keys, await accountJwt(keys, list));
  } finally {
    await system.close();
  }
}

/** Every server of a cluster hears it, and the first to reply is believed. `system` is the system user's. */
export async function announceAccount(system: NatsConnection, keys: NatsKeys, jwt: string): Promise<void> {
  const subject = `$SYS.REQ.ACCOUNT.${keys.account.id}.CLAIMS.UPDATE`;
  const reply = await system.request(subject, jwt, { timeout: TIMEOUT_MS });
  const { error } = reply.json<{ error?: { description: string } }>();
  if (error) throw new Error(`NATS refused the revocation: ${error.description}`);
}

async function connectAs({ local, dataDir }: NatsAccess, user: NatsUser) {
  try {
    return await connectToNats({ ...local, user }, { reconnect: false, timeout: TIMEOUT_MS });
  } catch (cause) {
    const problem = `its NATS does not answer at ${local.url} (${messageOf(cause)})`;
    throw new Error(`\`tender up\` is not running in ${dataDir}: ${problem}`, { cause });
  }
}
