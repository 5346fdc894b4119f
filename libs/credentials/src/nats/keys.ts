import { createHmac } from 'node:crypto';
import {
  createAccount,
  createOperator,
  createUser,
  encodeAccount,
  encodeOperator,
  encodeUser,
  fmtCreds,
  fromSeed,
  type KeyPair,
  type User,
} from '@nats-io/jwt';
import { Prefix } from '@nats-io/nkeys';
import { Codec } from '@nats-io/nkeys/lib/codec.js';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { natsFile, readNatsFile, writeNatsFile } from './files.js';

export const UNLIMITED = -1;
export const CONNECTION_LIMITS = { conn: UNLIMITED, subs: UNLIMITED, data: UNLIMITED, payload: UNLIMITED };

export const NatsUser = z.object({ jwt: z.string(), seed: z.string() });
export type NatsUser = z.infer<typeof NatsUser>;

export const NatsKeys = z.object({
  operator: z.object({ jwt: z.string(), seed: z.string() }),
  /** The system account. Its user can push revocations. */
  system: z.object({ id: z.string(), jwt: z.string(), user: NatsUser }),
  /** The services' account and their user. The hosts' account is derived from it. */
  account: z.object({ id: z.string(), seed: z.string(), user: NatsUser }),
});
export type NatsKeys = z.infer<typeof NatsKeys>;

const keysFile = (dataDir: string) => natsFile(dataDir, 'keys.json');

export function readKeys(dataDir: string): NatsKeys | undefined {
  return readNatsFile(keysFile(dataDir), NatsKeys);
}

/** Reads a copy of `keys.json`. */
export function readKeysFile(file: string): NatsKeys {
  const keys = readNatsFile(file, NatsKeys);
  if (!keys) throw new Error(`there is no file ${file}`);
  return keys;
}

/** Reads the folder's keys, or creates them. The caller must hold the folder's lock. */
export async function ensureKeys(dataDir: string): Promise<NatsKeys> {
  const stored = readKeys(dataDir);
  if (stored) return stored;
  const keys = await createKeys();
  writeNatsFile(keysFile(dataDir), keys);
  return keys;
}

export async function createKeys(): Promise<NatsKeys> {
  const operator = memoized(createOperator());
  const system = memoized(createAccount());
  const account = memoized(createAccount());
  return {
    operator: {
      jwt: await encodeOperator('tender', operator, { system_account: system.getPublicKey() }),
      seed: seedOf(operator),
    },
    system: {
      id: system.getPublicKey(),
      jwt: await encodeAccount('system', system, { limits: CONNECTION_LIMITS }, { signer: operator }),
      user: (await signUser(system, 'system')).user,
    },
    account: {
      id: account.getPublicKey(),
      seed: seedOf(account),
      user: (await signUser(account, 'services')).user,
    },
  };
}

/** The seed of another account key. It does not reveal `seed`. */
export function deriveAccountSeed(seed: string, purpose: string): string {
  const secret = createHmac('sha256', seed).update(purpose).digest();
  return Buffer.from(Codec.encodeSeed(Prefix.Account, secret)).toString();
}

export const keyPairOf = (seed: string): KeyPair => signers.memo(seed);

/** A new user of the account. `expires` is in seconds since 1970. */
export function issueUser(accountSeed: string, name: string, rights: Partial<User>, expires: number) {
  return signUser(signers.memo(accountSeed), name, rights, expires);
}

/** The JWT of a user whose seed somebody else holds. `expires` is in seconds since 1970. */
export function signUserKey(
  accountSeed: string,
  publicKey: string,
  name: string,
  rights: Partial<User>,
  expires?: number,
): Promise<string> {
  return encodeUser(name, publicKey, signers.memo(accountSeed), rights, { exp: expires });
}

export const createUserSeed = () => seedOf(createUser());

/** The text of a NATS `.creds` file. */
export function credsText({ jwt, seed }: NatsUser): string {
  return Buffer.from(fmtCreds(jwt, fromSeed(Buffer.from(seed)))).toString();
}

async function signUser(account: KeyPair, name: string, rights: Partial<User> = {}, exp?: number) {
  const pair = createUser();
  const id = pair.getPublicKey();
  const jwt = await encodeUser(name, id, account, rights, { exp });
  return { id, user: { jwt, seed: seedOf(pair) } };
}

const seedOf = (pair: KeyPair) => Buffer.from(pair.getSeed()).toString();

const signers = new LRUCache<string, KeyPair>({
  max: 8,
  memoMethod: (seed) => memoized(fromSeed(Buffer.from(seed))),
});

/** The library derives the keys again on every call, which takes milliseconds, and it calls often. */
function memoized(pair: KeyPair): KeyPair {
  const publicKey = pair.getPublicKey();
  const privateKey = pair.getPrivateKey();
  return Object.assign(pair, { getPublicKey: () => publicKey, getPrivateKey: () => privateKey });
}
