import { expect, test } from 'vitest';
import { guardActionOf } from './guard-action.js';

const at = (time: string) => Date.parse(`2030-01-01T${time}Z`);
const deadline = { closesAt: at('06:59:25'), endsAt: at('07:00:00') };

test.each([
  ['06:59:24', 'wait', 'wait'],
  ['06:59:25', 'wait', 'end-runtime'],
  ['06:59:59.5', 'kill-containers', 'end-runtime'],
  ['07:01:00', 'kill-containers', 'end-runtime'],
  ['07:03:00', 'kill-executor', 'end-runtime'],
])('at %s the guard of a loan until 07:00 does %s with an executor, and %s without', (time, tended, alone) =>
  expect([true, false].map((isTended) => guardActionOf(deadline, isTended, at(time)))).toEqual([
    tended,
    alone,
  ]),
);

test('without a deadline, containers end with their executor', () =>
  expect([true, false].map((isTended) => guardActionOf(undefined, isTended, 0))).toEqual([
    'wait',
    'end-runtime',
  ]));
