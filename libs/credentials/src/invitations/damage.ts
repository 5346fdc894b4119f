import { X509Certificate } from 'node:crypto';
import { decode, type User } from '@nats-io/jwt';
import { hostSubjects, publicKeyOf } from '@tender/bus';
import type { Invitation } from '@tender/contracts';
import { orUndefined } from '@tender/host-os';

/**
 * Why no server will ever admit this invitation, which was edited or badly copied. The host would take that for an
 * outage, and try for ever. It quotes no secret.
 */
export function damageOf({ schedulerName, node, nats }: Invitation): string | undefined {
  const { url, ca, jwt, seed } = nats;
  if (!url.split(',').every(isServer)) return 'nats.url is not an address';
  if (ca && !orUndefined(() => new X509Certificate(ca))) return 'nats.ca is not a certificate';
  const claims = orUndefined(() => decode<User>(jwt));
  if (!claims) return 'nats.jwt is damaged';
  if (orUndefined(() => publicKeyOf(seed)) !== claims.sub) return 'nats.seed is damaged';
  return claims.nats.pub?.allow?.includes(hostSubjects(schedulerName, node).publish)
    ? undefined
    : `it was not issued for the Node ${node} of the scheduler ${schedulerName}`;
}

/** The client needs no scheme. */
const isServer = (text: string) => !!URL.parse(text.includes('://') ? text : `nats://${text}`)?.hostname;
