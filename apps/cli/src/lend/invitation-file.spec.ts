import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createUserSeed } from '@tender/credentials';
import { temporaryFolder } from '@tender/harness';
import { expect, test } from 'vitest';
import { readInvitation } from './invitation-file.js';

// As release 0.1.0 printed them, without and with `--namespace team`, for a sandbox whose keys are gone.
const UNLIMITED = {
  format: 1,
  schedulerName: 'tender',
  node: 'old',
  expiresAt: '2036-12-28T14:18:33.000Z',
  nats: {
    url: 'nats://127.0.0.1:4222',
    jwt: 'eyJ0eXAiOiJKV1QiLCJhbGciOiJlZDI1NTE5LW5rZXkifQ.eyJleHAiOjIxMTQwODY3MTMsImF1ZCI6Ik5BVFMiLCJuYW1lIjoib2xkIiwic3ViIjoiVUNGRjVJRjRITUNIQUNJT0E2V0JQREYzRFdYM1ZXUExZRUhONVFQNTdNWVpRWUg2VEdNR0xaTVUiLCJuYXRzIjp7ImRhdGEiOi0xLCJwYXlsb2FkIjo4Mzg4NjA4LCJzdWJzIjozMiwicHViIjp7ImFsbG93IjpbInRlbmRlci50ZW5kZXIuaG9zdC5vbGQudXAuPiJdfSwic3ViIjp7ImFsbG93IjpbInRlbmRlci50ZW5kZXIuaG9zdC5vbGQuZG93bi4-Il19LCJhbGxvd2VkX2Nvbm5lY3Rpb25fdHlwZXMiOlsiU1RBTkRBUkQiXSwidHlwZSI6InVzZXIiLCJ2ZXJzaW9uIjoyfSwiaXNzIjoiQUJURlNIVUkyUkZQMlRMVkVVQkcyNEkyRURBMlVZQk1PSkRNUUNBR0RLWFgzTTRWRkRFTkdJUlMiLCJpYXQiOjE3OTg3MjY3MTIsImp0aSI6InFlM0M2YWJ3VkRFYkV1elVxdE5wMVNsUkNCcnBnZXB0NEtmSVhLakpYTnhtL3ZidUcweHVlcllmVWF1dHlDS1VubEk1T2RtWllhRDZ6OHpLc2pGYmF3PT0ifQ.Qpuuk6Msx8wYV0b2h-XtBllE6DKIrJru-gCSJgorfvcIiE3HFSnfVvT0qt-5IRdKoY78JYy42pQrkg-PirIBDw',
    seed: 'SUAGRSOQ3ENVKZCFHQQVU3U5OSW4YK7RK33DX7ULBV3KUIO73KT2V2EJP4',
  },
};
const FOR_TEAM = {
  format: 1,
  schedulerName: 'tender',
  node: 'oldns',
  expiresAt: '2027-01-30T14:18:35.000Z',
  namespaces: ['team'],
  nats: {
    url: 'nats://127.0.0.1:4222',
    jwt: 'eyJ0eXAiOiJKV1QiLCJhbGciOiJlZDI1NTE5LW5rZXkifQ.eyJleHAiOjE4MDEzMTg3MTUsImF1ZCI6Ik5BVFMiLCJuYW1lIjoib2xkbnMiLCJzdWIiOiJVQ0Q0TlFDR09SQ0JLSUlERExSNDNRNk1RMlZIRkQ2UUNUN01TVFZXNEVMWU1aWkdVSDRXWEVLVCIsIm5hdHMiOnsiZGF0YSI6LTEsInBheWxvYWQiOjgzODg2MDgsInN1YnMiOjMyLCJwdWIiOnsiYWxsb3ciOlsidGVuZGVyLnRlbmRlci5ob3N0Lm9sZG5zLnVwLj4iXX0sInN1YiI6eyJhbGxvdyI6WyJ0ZW5kZXIudGVuZGVyLmhvc3Qub2xkbnMuZG93bi4-Il19LCJhbGxvd2VkX2Nvbm5lY3Rpb25fdHlwZXMiOlsiU1RBTkRBUkQiXSwidHlwZSI6InVzZXIiLCJ2ZXJzaW9uIjoyfSwiaXNzIjoiQUJURlNIVUkyUkZQMlRMVkVVQkcyNEkyRURBMlVZQk1PSkRNUUNBR0RLWFgzTTRWRkRFTkdJUlMiLCJpYXQiOjE3OTg3MjY3MTQsImp0aSI6ImJKKzlhNDQwMnZBK3FHVVhBR3pTeW1iV2tDNkhDak1CT2hiWUlqNlYvNE1VOW9nTXpVdDlRTzRvZVltQWhtUXJQdGd3dDRyVTFSdDJ3VDdZc0c5N1JBPT0ifQ.YBV6RTINdeevxjxRNnkROUjIttxpzD4qcqwJRFNgn_KNhPEFpVDOJKN0WtU8Q92iGZ3svD67NpiaG7mt8iiMAw',
    seed: 'SUAEH2VAJKMQPUA67B5K556ATL4DSYYINHVTXURV7TWM6XBHR2SLLJ4V7Q',
  },
};

function read(invitation: object) {
  const file = join(temporaryFolder(), 'invitation');
  writeFileSync(file, `${JSON.stringify(invitation, undefined, 2)}\n`);
  return readInvitation(file, Date.parse('2027-01-01T00:00:00Z'));
}

const withNats = (fields: object) => ({ ...UNLIMITED, nats: { ...UNLIMITED.nats, ...fields } });

test('an invitation of the first release keeps its terms', () => {
  expect(read(UNLIMITED)).toStrictEqual(UNLIMITED);
  expect(read(FOR_TEAM)).toStrictEqual(FOR_TEAM);
});

test.each(['tls://[::1]:4222', 'tunnel:4222', 'nats://a:1,nats://b:1'])('it may be pointed at %s', (url) => {
  expect(read(withNats({ url }))).toEqual(withNats({ url }));
});

const { jwt, seed } = UNLIMITED.nats;

test.each([
  ['another name', { ...UNLIMITED, node: 'desk' }, 'not issued for the Node desk'],
  ['another scheduler', { ...UNLIMITED, schedulerName: 'batch' }, 'of the scheduler batch'],
  ['a mistyped seed', withNats({ seed: seed.replace('SUAG', 'SUAH') }), 'nats.seed is damaged'],
  ["another's seed", withNats({ seed: createUserSeed() }), 'nats.seed is damaged'],
  ['a JWT that is cut short', withNats({ jwt: jwt.slice(0, -8) }), 'nats.jwt is damaged'],
  ['no address', withNats({ url: '' }), 'nats.url is not an address'],
  ['words for an address', withNats({ url: 'not a url' }), 'nats.url is not an address'],
  ['no certificate', withNats({ ca: 'junk' }), 'nats.ca is not a certificate'],
])('one with %s is refused, and its secret is not shown', (_, invitation, reason) => {
  const problem = read(invitation);
  expect(problem).toContain(reason);
  expect(problem).not.toContain(invitation.nats.seed);
});
