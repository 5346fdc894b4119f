import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { NatsConnection } from '@nats-io/transport-node';
import { msSince, now, sleep } from '@tender/async';
import { connectToNats } from '@tender/bus';
import { FolderInUseError, lockFolder } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import { z } from 'zod';
import { accountJwts, hostsAccountOf, type AccountJwts } from './accounts.js';
import { natsFile, readNatsFile, writeNatsFile } from './files.js';
import { readKeys, type NatsKeys, type NatsUser } from './keys.js';
import { readRevocations } from './revocations.js';

const TIMEOUT_MS = 10_000;
/** Random, because two contenders for a lock may both fail. */
const LOCK_RETRY_MS = [5, 50] as const;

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

/**
 * Sends the folder's revocations to the running server, which then disconnects those users. NATS takes whichever
 * list comes last, so commands take turns, and each reads the list in its turn.
 */
export async function pushRevocations(access: LocalNats, patienceMs = TIMEOUT_MS): Promise<void> {
  const { dataDir, keys } = access;
  // The server ignores updates of an account that nobody has used since it started, so connect to it first.
  // The services' account imports from the hosts', which loads that one too.
  await checkNatsRuns(dataDir);
  const system = await connectAs(access, keys.system.user);
  let turn;
  try {
    turn = await awaitTurn(dataDir, patienceMs);
    let pushed;
    // A suspended command must not keep a host connected, so one that gets no turn sends its list too.
    // Ours may have overwritten such a list, so repeat until the list is unchanged.
    for (let list; !isDeepStrictEqual((list = readRevocations(dataDir)), pushed); pushed = list)
      await pushAccountJwts(system, keys, await accountJwts(keys, { revocations: list }));
    if (turn instanceof FolderInUseError)
      throw new Error(
        `NATS has the revocation, but process ${turn.pid} is stuck while it sends an older list, which could undo it. ` +
          'End that process, and run this again.',
      );
  } finally {
    if (typeof turn === 'function') turn();
    await system.close();
  }
}

/** Gives the function that ends the turn, or the last refusal. */
async function awaitTurn(dataDir: string, patienceMs: number): Promise<(() => void) | FolderInUseError> {
  for (const startedAt = now(); ; await sleep(randomInt(...LOCK_RETRY_MS))) {
    try {
      return lockFolder(natsFile(dataDir, 'pushing'));
    } catch (error) {
      if (!(error instanceof FolderInUseError)) throw error;
      if (msSince(startedAt) > patienceMs) return error;
    }
  }
}

export function accountUpdateSubjects(keys: NatsKeys): Record<keyof AccountJwts, string> {
  const subjectOf = ({ id }: { id: string }) => `$SYS.REQ.ACCOUNT.${id}.CLAIMS.UPDATE`;
  return { services: subjectOf(keys.account), hosts: subjectOf(hostsAccountOf(keys)) };
}

/**
 * Every server of a cluster receives them, and only the first reply is checked. `system` must be connected as the
 * system user.
 */
export async function pushAccountJwts(
  system: NatsConnection,
  keys: NatsKeys,
  jwts: AccountJwts,
): Promise<void> {
  const subjects = accountUpdateSubjects(keys);
  // A server that does not know the hosts' account yet could not import from it.
  for (const account of ['hosts', 'services'] as const) {
    const reply = await system.request(subjects[account], jwts[account], { timeout: TIMEOUT_MS });
    const { error } = reply.json<{ error?: { description: string } }>();
    if (error) throw new Error(`NATS refused the revocation: ${error.description}`);
  }
}

async function connectAs({ local, dataDir }: LocalNats, user: NatsUser) {
  try {
    return await connectToNats({ ...local, user }, { reconnect: false, timeout: TIMEOUT_MS });
  } catch (cause) {
    const problem = `its NATS does not answer at ${local.url} (${messageOf(cause)})`;
    throw new Error(`\`tender up\` is not running in ${dataDir}: ${problem}`, { cause });
  }
}
