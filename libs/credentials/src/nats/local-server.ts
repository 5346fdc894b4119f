import { isDeepStrictEqual } from 'node:util';
import type { NatsConnection } from '@nats-io/transport-node';
import { connectToNats } from '@tender/bus';
import { messageOf } from '@tender/kube';
import { z } from 'zod';
import { natsFile, readNatsFile, writeNatsFile } from './files.js';
import { accountJwt, readKeys, type NatsKeys, type NatsUser } from './keys.js';
import { readRevocations } from './revocations.js';

const TIMEOUT_MS = 10_000;

const NatsLocation = z.object({
  /** For this machine. */
  local: z.object({ url: z.string(), ca: z.string().optional(), tlsName: z.string().optional() }),
  /** For invitations. */
  advertisedUrl: z.string(),
});
type NatsLocation = z.infer<typeof NatsLocation>;

/** What a process needs to manage the users of the NATS that was last started in a folder. */
export interface LocalNats extends NatsLocation {
  readonly dataDir: string;
  readonly keys: NatsKeys;
}

const locationFile = (dataDir: string) => natsFile(dataDir, 'location.json');

export function recordLocation(dataDir: string, location: NatsLocation): void {
  writeNatsFile(locationFile(dataDir), location);
}

export function loadLocalNats(dataDir: string): LocalNats {
  const keys = readKeys(dataDir);
  const location = readNatsFile(locationFile(dataDir), NatsLocation);
  if (!keys || !location) throw new Error(`Tender has not started a NATS of its own in ${dataDir}`);
  return { dataDir, keys, ...location };
}

/** Throws unless the folder's own NATS answers. */
export async function checkNatsRuns(dataDir: string): Promise<void> {
  const access = loadLocalNats(dataDir);
  await (await connectAs(access, access.keys.account.user)).close();
}

/** Sends the folder's revocations to the running server, which then disconnects those users. */
export async function pushRevocations(access: LocalNats): Promise<void> {
  const { dataDir, keys } = access;
  // The server ignores updates of an account that nobody has used since it started, so connect to it first.
  await checkNatsRuns(dataDir);
  const system = await connectAs(access, keys.system.user);
  try {
    let pushed;
    // Our push may have overwritten another command's longer list, so repeat until the list is unchanged.
    for (let list; !isDeepStrictEqual((list = readRevocations(dataDir)), pushed); pushed = list)
      await pushAccountJwt(system, keys, await accountJwt(keys, list));
  } finally {
    await system.close();
  }
}

/**
 * Every server of a cluster receives it, and only the first reply is checked. `system` must be connected as the
 * system user.
 */
export async function pushAccountJwt(system: NatsConnection, keys: NatsKeys, jwt: string): Promise<void> {
  const subject = `$SYS.REQ.ACCOUNT.${keys.account.id}.CLAIMS.UPDATE`;
  const reply = await system.request(subject, jwt, { timeout: TIMEOUT_MS });
  const { error } = reply.json<{ error?: { description: string } }>();
  if (error) throw new Error(`NATS refused the revocation: ${error.description}`);
}

async function connectAs({ local, dataDir }: LocalNats, user: NatsUser) {
  try {
    return await connectToNats({ ...local, user }, { reconnect: false, timeout: TIMEOUT_MS });
  } catch (cause) {
    const problem = `its NATS does not answer at ${local.url} (${messageOf(cause)})`;
    throw new Error(`\`tender up\` is not running in ${dataDir}: ${problem}`, { cause });
  }
}
