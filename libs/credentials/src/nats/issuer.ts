import type { User } from '@nats-io/jwt';
import { hostSubjects } from '@tender/bus';
import { z } from 'zod';
import { MAX_HOST_SUBSCRIPTIONS, MAX_PAYLOAD_BYTES } from './accounts.js';
import { natsFile, readNatsFile, writeNatsFile } from './files.js';
import { issueUser } from './keys.js';

/** What is needed to issue a NATS credential to a host. The seed is a secret. */
const NatsIssuer = z.object({
  /** Of the hosts' NATS account, or of the services' if they share one. */
  seed: z.string().regex(/^SA[A-Z2-7]{56}$/, "must be an account's seed"),
  /** Where hosts reach NATS. */
  url: z.string(),
  ca: z.string().optional(),
});
export type NatsIssuer = z.infer<typeof NatsIssuer>;

export const natsIssuerFile = (dataDir: string) => natsFile(dataDir, 'issuer.json');

export function recordIssuer(dataDir: string, issuer: NatsIssuer): void {
  writeNatsFile(natsIssuerFile(dataDir), issuer);
}

export function readIssuer(file: string): NatsIssuer {
  const issuer = readNatsFile(file, NatsIssuer);
  if (!issuer) throw new Error(`there is no file ${file}`);
  return issuer;
}

export interface NamedHost {
  readonly schedulerName: string;
  readonly node: string;
}

/** NATS permissions for this host's own subjects only. */
export function hostPermissions({ schedulerName, node }: NamedHost): Partial<User> {
  const { publish, subscribe } = hostSubjects(schedulerName, node);
  return {
    pub: { allow: [publish] },
    sub: { allow: [subscribe] },
    subs: MAX_HOST_SUBSCRIPTIONS,
    payload: MAX_PAYLOAD_BYTES,
    allowed_connection_types: ['STANDARD'],
  };
}

/** A new credential for one host. `expires` is in seconds since 1970. */
export async function admitHost({ seed, url, ca }: NatsIssuer, host: NamedHost, expires: number) {
  const { id, user } = await issueUser(seed, host.node, hostPermissions(host), expires);
  return { id, nats: { url, ca, ...user } };
}
