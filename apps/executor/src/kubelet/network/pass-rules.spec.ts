import { expect, test } from 'vitest';
import { changesTo, parseIptablesChain, parseNftChain } from './pass-rules.js';

const WANTED = [{ source: '10.213.0.0/16' }];
const OURS = 'ip saddr 10.213.0.0/16 counter accept comment "tender lend 10.213.0.0/16 to any"';
const NOTHING = { add: [], remove: [] };

/** The rules have the handles 1, 2 and so on. */
const chainOf = (policy: string, ...rules: string[]) =>
  parseNftChain(
    [
      'table ip filter {',
      '\tchain FORWARD { # handle 99',
      `\t\ttype filter hook forward priority filter; policy ${policy};`,
      ...rules.map((rule, index) => `\t\t${rule} # handle ${index + 1}`),
      '\t}',
      '}',
    ].join('\n'),
  );

test('a chain that accepts by default is left alone', () => {
  expect(changesTo(chainOf('accept', 'ip daddr 192.0.2.1 drop', 'ct state invalid drop'), WANTED)).toEqual(
    NOTHING,
  );
});

test("where the policy drops, the rules come after all of the owner's, and stay there", () => {
  const jump = 'counter jump DOCKER-USER';
  expect(changesTo(chainOf('drop', jump), WANTED)).toEqual({ add: WANTED, remove: [] });
  expect(changesTo(chainOf('drop', jump, OURS), WANTED)).toEqual(NOTHING);
  expect(changesTo(chainOf('drop', OURS, jump), WANTED)).toEqual({ add: WANTED, remove: ['1'] });
});

test.each([
  'drop',
  'counter drop comment "the rest"',
  'reject with icmpx admin-prohibited',
  'log prefix "drop: " level warn counter drop',
  'counter xt target "REJECT"',
])('they come before a last rule that takes everything: %s', (last) => {
  expect(changesTo(chainOf('accept', 'iif "lo" accept', last), WANTED)).toEqual({
    add: WANTED,
    before: '2',
    remove: [],
  });
  expect(changesTo(chainOf('accept', OURS, last), WANTED)).toEqual(NOTHING);
});

test('they go when they are not wanted, or no longer needed', () => {
  expect(changesTo(chainOf('drop', 'counter', OURS), [])).toEqual({ add: [], remove: ['2'] });
  expect(changesTo(chainOf('accept', OURS), WANTED)).toEqual({ add: [], remove: ['1'] });
});

test("iptables' listing reads the same", () => {
  const listing = `-P FORWARD ACCEPT
-A FORWARD -d 192.0.2.1/32 -j DROP
-A FORWARD -s 10.213.0.0/16 -m comment --comment "tender lend 10.213.0.0/16 to any" -j ACCEPT
-A FORWARD -m comment --comment rest -j REJECT --reject-with icmp-host-prohibited
`;
  expect(changesTo(parseIptablesChain(listing), WANTED)).toEqual(NOTHING);
  expect(changesTo(parseIptablesChain(listing), [])).toEqual({ add: [], before: '3', remove: ['2'] });
  expect(parseIptablesChain('-P FORWARD DROP\n').dropsByPolicy).toBe(true);
});
