import { REVOCATION_RETENTION_S } from '@tender/credentials';
import { z } from 'zod';

export const ISSUED_KEYS_FORMAT = 1;

/** With the longest names, they and both accounts' JWTs fit in the 1 MiB of a ConfigMap. */
export const MAX_KEYS = 4000;

/** Seconds since 1970. */
const Expiry = z.int().positive();

/** Every public key that was signed for a host of one NATS account. It holds no secret. */
export const IssuedKeys = z.object({
  format: z.literal(ISSUED_KEYS_FORMAT),
  /**
   * Part of the signing key, so that if this record is lost, its replacement does not admit the hosts that it
   * revoked.
   */
  salt: z.string(),
  /** By `SCHEDULER/NODE`. */
  issued: z.record(z.string(), z.object({ user: z.string(), expires: Expiry })),
  /**
   * By user. NATS refuses a user that was issued before this time. It is the user's expiry, which is after its
   * issue time whatever the clocks say.
   */
  revoked: z.record(z.string(), Expiry),
});
export type IssuedKeys = z.infer<typeof IssuedKeys>;

export function withRevoked(issuedKeys: IssuedKeys, host: string): IssuedKeys {
  const { [host]: holder, ...issued } = issuedKeys.issued;
  if (!holder) return issuedKeys;
  return { ...issuedKeys, issued, revoked: { ...issuedKeys.revoked, [holder.user]: holder.expires } };
}

/** Revokes the earlier holder in the same step. */
export function withIssued(issuedKeys: IssuedKeys, host: string, user: string, expires: number): IssuedKeys {
  const known = [
    ...Object.keys(issuedKeys.revoked),
    ...Object.values(issuedKeys.issued).map((key) => key.user),
  ];
  if (known.includes(user))
    throw new Error('that key has been invited before; each invitation needs a new one');
  if (known.length >= MAX_KEYS)
    throw new Error(
      `there are ${MAX_KEYS} invitations already, counting revoked ones until they have expired`,
    );
  const cleared = withRevoked(issuedKeys, host);
  return { ...cleared, issued: { ...cleared.issued, [host]: { user, expires } } };
}

export function withoutExpired(issuedKeys: IssuedKeys, nowMs: number): IssuedKeys {
  const isRetained = (expires: number) => expires + REVOCATION_RETENTION_S >= nowMs / 1000;
  return {
    ...issuedKeys,
    issued: Object.fromEntries(
      Object.entries(issuedKeys.issued).filter(([, { expires }]) => isRetained(expires)),
    ),
    revoked: Object.fromEntries(
      Object.entries(issuedKeys.revoked).filter(([, expires]) => isRetained(expires)),
    ),
  };
}
