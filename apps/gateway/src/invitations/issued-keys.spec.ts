import { REVOCATION_RETENTION_S } from '@tender/credentials';
import { expect, test } from 'vitest';
import { MAX_KEYS, withIssued, withoutExpired, withRevoked } from './issued-keys.js';

const EMPTY = { format: 1, salt: 's', issued: {}, revoked: {} };
const twice = withIssued(withIssued(EMPTY, 'tender/a', 'U1', 10), 'tender/a', 'U2', 20);

test("a host's new key revokes its old one, and no other scheduler's", () => {
  expect(twice).toEqual({
    ...EMPTY,
    issued: { 'tender/a': { user: 'U2', expires: 20 } },
    revoked: { U1: 10 },
  });
  expect(withRevoked(twice, 'night/a')).toEqual(twice);
  expect(withRevoked(twice, 'tender/a')).toEqual({ ...EMPTY, revoked: { U1: 10, U2: 20 } });
});

test.each(['U1', 'U2'])('the key %s is not signed again', (user) => {
  expect(() => withIssued(twice, 'tender/b', user, 30)).toThrow(/invited before/);
});

test('a key is remembered for a week after its expiry', () => {
  const after = (seconds) => withoutExpired(twice, (seconds + REVOCATION_RETENTION_S) * 1000);
  expect([10, 11, 21].map(after)).toEqual([twice, { ...twice, revoked: {} }, EMPTY]);
});

test('a full list of keys refuses an invitation, and never a revocation', () => {
  const revoked = Object.fromEntries(Array.from({ length: MAX_KEYS - 1 }, (_, at) => [`R${at}`, 10]));
  const full = { ...twice, revoked };
  expect(() => withIssued(full, 'tender/b', 'U3', 30)).toThrow(/4000 invitations already/);
  expect(withRevoked(full, 'tender/a').revoked.U2).toBe(20);
});
