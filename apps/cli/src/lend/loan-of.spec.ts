import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readSettings } from '@tender/service';
import { expect, test } from 'vitest';
import { loanOf } from './loan-of.js';
import { LEND_SETTINGS } from './settings.js';
import { thisMachine } from './this-machine.js';

const NOW = new Date(2030, 0, 15, 22, 0).getTime();
const machine = {
  cpu: 4000,
  memory: 2 ** 33,
  disk: 0,
  architecture: 'amd64',
  findDevices: (kind) => ({ names: kind === 'vendor.com/x' ? [`${kind}=a`, `${kind}=b`] : [], problems: [] }),
};
const read = (flags, env = {}) =>
  loanOf(readSettings(LEND_SETTINGS, { cpu: '1.5', memory: '1Gi', ...flags }, env), machine, NOW);

test('flags and variables become a loan', () => {
  const flags = { label: 'room=lab, ssd=', device: 'example.com/x=vendor.com/x', allow: 'host-paths' };
  expect(read(flags, { TENDER_PORTS: '8000-8010' })).toMatchObject({
    problems: [],
    devices: { 'example.com/x': ['vendor.com/x=a', 'vendor.com/x=b'] },
    loan: {
      resources: { cpu: 1500, memory: 2 ** 30, pods: 110, 'example.com/x': 2 },
      ports: { from: 8000, to: 8010 },
      labels: { room: 'lab', ssd: '' },
      allows: ['host-paths'],
    },
  });
});

test.each([
  [{ until: '23:30' }, new Date(2030, 0, 15, 23, 30).getTime()],
  [{ until: '7:00' }, new Date(2030, 0, 16, 7, 0).getTime()],
  [{ until: '2031-01-01T00:00:00+02:00' }, Date.UTC(2030, 11, 31, 22)],
  [{ for: '1h30m' }, NOW + 5_400_000],
])('%o ends the loan', (flags, until) => expect(read(flags).loan.until).toBe(until));

test.each([
  ['22:00', '07:00', false],
  ['9:00', '22:01', false],
  ['22:01', '07:00', true],
  ['9:00', '22:00', true],
  ['23:00', '21:00', true],
])('at 22:00, from %s until %s is outside the hours: %s', (from, until, isOutsideHours) =>
  expect(read({ from, until })).toMatchObject({ problems: [], isOutsideHours }),
);

test.each([{}, { for: '1h' }, { until: '22:00' }])('--from 22:00 with %o is refused', (flags) =>
  expect(read({ from: '22:00', ...flags }).problems).toEqual([expect.stringContaining('--from needs')]),
);

test('a real host must have the disk that it lends, and a simulated one need not', () => {
  const lend = (flags) => {
    const settings = readSettings(LEND_SETTINGS, { cpu: '1', memory: '16Mi', disk: '4Pi', ...flags }, {});
    return loanOf(settings, thisMachine(join(tmpdir(), 'not made yet'), settings).machine, NOW);
  };
  expect(lend({}).problems).toEqual([expect.stringContaining('--disk 4Pi is more than the')]);
  expect(lend({ simulate: true })).toMatchObject({
    problems: [],
    loan: { resources: { 'ephemeral-storage': 2 ** 52 } },
  });
});

test('everything that is wrong is named, and a simulated host may be of any size', () => {
  const flags = { cpu: '64', memory: '1Ti', gpus: '1' };
  expect(read({ ...flags, label: 'kubernetes.io/os=x', until: '2020-01-01T00:00:00Z' }).problems).toEqual([
    '--cpu is more than the 4 that this machine has',
    '--memory is more than the 8Gi that this machine has',
    expect.stringContaining('kubernetes.io/os is reserved'),
    '--until is in the past',
    expect.stringContaining('cannot lend 1 nvidia.com/gpu'),
  ]);
  expect(read({ ...flags, simulate: true }).problems).toEqual([]);
});

test.each(
  Object.entries({
    cpu: 'two',
    memory: '4',
    ports: '9-1',
    label: 'a b=c',
    device: 'gpu',
    allow: 'all',
    until: '25:00',
  }),
)('--%s %s is refused', (flag, value) => expect(() => read({ [flag]: value })).toThrow(`--${flag} must`));
