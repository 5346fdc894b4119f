import { expect, test } from 'vitest';
import { endOfLoan } from './loan-record.js';

/** A day of January, and a time. */
const at = (text?: string) => text && Date.parse(`2030-01-0${text.replace(' ', 'T')}Z`);
const [RAN_OUT, STOPPED, SHUT_DOWN] = [
  { ranOut: true },
  { stoppedInBoot: 'this' },
  { stoppedInBoot: 'last' },
];

// The stored loan was to end on the 2nd at 07:00.
test.each([
  ['a restart keeps the end', '9h', {}, '9h', '2 03:00', '2 12:00', '2 07:00'],
  ['a restart with no end keeps it', '9h', {}, undefined, '2 03:00', undefined, '2 07:00'],
  ['a restart may shorten the loan', '9h', {}, '1h', '2 03:00', '2 04:00', '2 04:00'],
  ['a clean reboot keeps the end', '9h', SHUT_DOWN, '9h', '2 03:00', '2 12:00', '2 07:00'],
  ['a restart just after the end lends nothing', '9h', {}, '9h', '2 07:01', '2 16:01', '2 07:00'],
  ['nor does one with a time of day', '07:00', {}, '07:00', '2 07:01', '3 07:00', '2 07:00'],
  ['nor if the loan ended in order', '07:00', RAN_OUT, '07:00', '2 07:01', '3 07:00', '2 07:00'],
  ['nor if its SIGTERM came just before', '07:00', STOPPED, '07:00', '2 07:01', '3 07:00', '2 07:00'],
  ['the next night starts afresh', '07:00', RAN_OUT, '07:00', '2 22:00', '3 07:00', '3 07:00'],
  ['also after a crash', '07:00', {}, '07:00', '2 22:00', '3 07:00', '3 07:00'],
  ['so does another loan after the end', '07:00', {}, '1h', '2 07:01', '2 08:01', '2 08:01'],
  ['and one after a finished loan', '9h', RAN_OUT, '9h', '2 07:01', '2 16:01', '2 16:01'],
  ['even if that finished early', '9h', RAN_OUT, '9h', '2 06:59', '2 15:59', '2 15:59'],
  ['and one after SIGTERM', '9h', STOPPED, '9h', '2 03:00', '2 12:00', '2 12:00'],
  ['also past the old end', '9h', STOPPED, '9h', '2 07:01', '2 16:01', '2 16:01'],
])('%s', (_, askedBefore, outcome, asked, now, until, expected) => {
  const stored = { loan: { until: at('2 07:00') }, asked: askedBefore, ...outcome };
  expect(endOfLoan(stored, { asked, until: at(until), wallMs: at(now), boot: 'this' })).toBe(at(expected));
});

test('a later invitation extends a loan only if no pod is left from it', () => {
  const stored = { loan: {}, endsAt: at('2 07:00') };
  const endWith = (expiry, hasPods) =>
    endOfLoan(stored, { wallMs: at('2 03:00'), boot: 'this', invitationExpiresAt: at(expiry), hasPods });
  expect(endWith('3 07:00', true)).toBe(at('2 07:00'));
  expect(endWith('3 07:00', false)).toBeUndefined();
  expect(endWith('2 07:00', true)).toBeUndefined();
});
