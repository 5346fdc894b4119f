import { decode, encodeAccount, type Account, type RevocationList } from '@nats-io/jwt';
import { EVERY_HOST } from '@tender/bus';
import { CONNECTION_LIMITS, deriveAccountSeed, keyPairOf, UNLIMITED, type NatsKeys } from './keys.js';

// Hosts have an account of their own, which has limits, no JetStream, and no subjects in common with the
// services' account but those of hosts. Hosts that were invited before it existed are users of the services'
// account, so both list the revocations and the signing key.

export const MAX_PAYLOAD_BYTES = 8 * 1024 * 1024;
/** For each connection. An executor needs three. */
export const MAX_HOST_SUBSCRIPTIONS = 32;
/** Of all hosts together: NATS cannot limit those of one user. */
const MAX_HOST_CONNECTIONS = 5000;

const SHARING_LIMITS = { imports: 1, exports: 1, wildcards: true, disallow_bearer: true };
const STREAM_LIMITS = { disk_storage: UNLIMITED, streams: UNLIMITED, consumer: UNLIMITED };
const HOST_LIMITS = { conn: MAX_HOST_CONNECTIONS, subs: MAX_HOST_SUBSCRIPTIONS, payload: MAX_PAYLOAD_BYTES };

export interface AccountJwts {
  readonly services: string;
  readonly hosts: string;
}

/** Derived from the services' account, so that keys of any age have one. */
export function hostsAccountOf({ account }: NatsKeys): { id: string; seed: string } {
  const seed = deriveAccountSeed(account.seed, 'tender hosts-account');
  return { id: keyPairOf(seed).getPublicKey(), seed };
}

interface AccountOptions {
  readonly revocations?: RevocationList;
  /** A public key that may sign users of either account. */
  readonly signingKey?: string;
  /** In seconds since 1970. By default now. Servers that compare their copies keep the later one. */
  readonly issuedAt?: number;
}

export async function accountJwts(keys: NatsKeys, options: AccountOptions = {}): Promise<AccountJwts> {
  const { revocations = {}, signingKey, issuedAt } = options;
  const [servicesId, hostsId] = [keys.account.id, hostsAccountOf(keys).id];
  const signer = keyPairOf(keys.operator.seed);
  const sign = async (name: string, id: string, account: Partial<Account>) => {
    const limits = { ...CONNECTION_LIMITS, ...SHARING_LIMITS, ...account.limits };
    const claims = { ...account, limits, revocations, ...(signingKey && { signing_keys: [signingKey] }) };
    const jwt = await encodeAccount(name, id, claims, { signer });
    if (issuedAt === undefined) return jwt;
    // The library always takes the time of issue from the clock.
    const payload = Buffer.from(JSON.stringify({ ...decode(jwt), iat: issuedAt })).toString('base64url');
    const signed = `${jwt.split('.')[0]}.${payload}`;
    return `${signed}.${Buffer.from(signer.sign(Buffer.from(signed))).toString('base64url')}`;
  };
  // Streams, not services: a host's request keeps its reply subject, which the relay checks.
  const up = { name: 'up', type: 'stream', subject: EVERY_HOST.publish } as const;
  const down = { name: 'down', type: 'stream', subject: EVERY_HOST.subscribe } as const;
  return {
    services: await sign('tender', servicesId, {
      limits: STREAM_LIMITS,
      exports: [down],
      imports: [{ ...up, account: hostsId }],
    }),
    hosts: await sign('tender-hosts', hostsId, {
      limits: HOST_LIMITS,
      exports: [up],
      imports: [{ ...down, account: servicesId }],
    }),
  };
}

/** The earliest `issuedAt` with which a JWT replaces this one. */
export const secondAfter = (jwt: string) => decode(jwt).iat + 1;

/** The operator and account settings of a server's configuration. */
export function accountsConfig(keys: NatsKeys, jwts: AccountJwts) {
  const { operator, system, account } = keys;
  return {
    operator: operator.jwt,
    system_account: system.id,
    resolver_preload: {
      [system.id]: system.jwt,
      [account.id]: jwts.services,
      [hostsAccountOf(keys).id]: jwts.hosts,
    },
  };
}
