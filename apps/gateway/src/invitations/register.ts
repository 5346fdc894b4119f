import { KEPT_AFTER_EXPIRY_S } from '@tender/credentials';
import { z } from 'zod';

export const REGISTER_FORMAT = 1;

/** With the longest names, they and the account's JWT fit in the 1 MiB of a ConfigMap. */
export const MAX_KEYS = 4000;

/** Seconds since 1970. */
const Expiry = z.int().positive();

/** Every public key that was signed for a host of one NATS account. It holds no secret. */
export const Register = z.object({
  format: z.literal(REGISTER_FORMAT),
  /** Part of the key that signs hosts, so that a new register does not admit those that a lost one revoked. */
  salt: z.string(),
  /** By `SCHEDULER/NODE`. */
  issued: z.record(z.string(), z.object({ user: z.string(), expires: Expiry })),
  /** By user. NATS refuses one that was issued before this time, and its expiry is such a time on any clock. */
  revoked: z.record(z.string(), Expiry),
});
export type Register = z.infer<typeof Register>;

export function withRevoked(register: Register, host: string): Register {
  const { [host]: holder, ...issued } = register.issued;
  if (!holder) return register;
  return { ...register, issued, revoked: { ...register.revoked, [holder.user]: holder.expires } };
}

/** Revokes the earlier holder in the same step. */
export function withIssued(register: Register, host: string, user: string, expires: number): Register {
  const known = [...Object.keys(register.revoked), ...Object.values(register.issued).map((key) => key.user)];
  if (known.includes(user))
    throw new Error('that key has been invited before; each invitation needs a new one');
  if (known.length >= MAX_KEYS)
    throw new Error(
      `there are ${MAX_KEYS} invitations already, counting revoked ones until they have expired`,
    );
  const cleared = withRevoked(register, host);
  return { ...cleared, issued: { ...cleared.issued, [host]: { user, expires } } };
}

export function withoutExpired(register: Register, nowMs: number): Register {
  const matters = (expires: number) => expires + KEPT_AFTER_EXPIRY_S >= nowMs / 1000;
  return {
    ...register,
    issued: Object.fromEntries(Object.entries(register.issued).filter(([, { expires }]) => matters(expires))),
    revoked: Object.fromEntries(Object.entries(register.revoked).filter(([, expires]) => matters(expires))),
  };
}
