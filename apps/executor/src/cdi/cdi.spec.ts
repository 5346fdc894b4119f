import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { resolveDevices } from './device-edits.js';
import { findCdiDevices, findDeliverableDevices } from './find-devices.js';

const KIND = 'example.com/x';

const device = (name, ...paths) => ({
  name,
  containerEdits: { deviceNodes: paths.map((path) => ({ path })) },
});
const withVariable = (name, variable) => ({ name, containerEdits: { env: [variable] } });
const spec = (devices, more = {}) => JSON.stringify({ cdiVersion: '0.6.0', kind: KIND, devices, ...more });

function folderWith(files) {
  const dir = mkdtempSync(join(tmpdir(), 'tender cdi '));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

const variablesOf = (names, dirs) =>
  resolveDevices({ main: names.map((name) => `${KIND}=${name}`) }, dirs).flatMap(({ env }) => env);

test('only distinct devices whose nodes exist are found', () => {
  const unplugged = join(folderWith({}), 'unplugged');
  const dir = folderWith({
    'a.json': spec([
      device('all', '/dev/null', '/dev/zero'),
      device('0', '/dev/null'),
      device('1', '/dev/zero'),
      device('UUID-0', '/dev/null'),
      device('2', unplugged),
    ]),
    'b.yaml': 'cdiVersion: 0.6.0\nkind: example.com/y\ndevices:\n- name: "0"\n',
    'c.yaml': '[',
  });

  expect(findCdiDevices(KIND, [dir, join(dir, 'absent')])).toEqual({
    names: [`${KIND}=0`, `${KIND}=1`],
    problems: [
      expect.stringContaining(`${join(dir, 'c.yaml')} cannot be read as a CDI spec`),
      `${KIND}=2 needs ${unplugged}, which does not exist`,
    ],
  });
  expect(findCdiDevices('example.com/y', [dir]).names).toEqual(['example.com/y=0']);
});

test('a device that could not be delivered is not offered, and hides no other name of its nodes', () => {
  const dir = folderWith({
    'a.json': spec([
      device('plain-file', import.meta.filename),
      { name: 'odd-edit', containerEdits: { deviceNodes: [{ path: '/dev/null' }], intelRdt: {} } },
      device('good', '/dev/null'),
    ]),
  });

  expect(findDeliverableDevices(KIND, [dir])).toEqual({
    names: [`${KIND}=good`],
    problems: [expect.stringContaining('is not a device'), expect.stringContaining('intelRdt')],
  });
  expect(findCdiDevices(KIND, [dir]).names).toEqual([`${KIND}=plain-file`, `${KIND}=good`]);
  expect(() => variablesOf(['odd-edit'], [dir])).toThrow('intelRdt');
});

test.each([
  ['kind: example.com/x\ndevices: []', /\(cdiVersion: .*\)$/],
  ['devices:\n\t- name: a', /\(tab .*\(2:\d+\)\)$/],
])('the spec %j is refused with its cause', (text, cause) => {
  expect(findCdiDevices(KIND, [folderWith({ 'a.yaml': text })]).problems).toEqual([
    expect.stringMatching(cause),
  ]);
});

test('a later folder wins, and the edits of a whole spec are applied once', () => {
  const devices = [withVariable('0', 'A=first'), withVariable('1', 'B=first'), withVariable('2', 'C=first')];
  const dirs = [
    folderWith({ 'a.json': spec(devices, { containerEdits: { env: ['ALL=first'] } }) }),
    folderWith({ 'a.json': spec([withVariable('2', 'C=second')]) }),
  ];

  expect(variablesOf(['0', '1', '2'], dirs)).toEqual(['ALL=first', 'A=first', 'B=first', 'C=second']);
});

test.each([
  ['b.yml', spec([withVariable('0', 'A=stray')])],
  ['b.json', spec([withVariable('0', 'A=stray')], { cdiVersion: undefined })],
])('%s, which is no spec, does not change what an offered device delivers', (name, text) => {
  const dir = folderWith({ 'a.json': spec([withVariable('0', 'A=offered')]), [name]: text });

  expect(findDeliverableDevices(KIND, [dir]).names).toEqual([`${KIND}=0`]);
  expect(variablesOf(['0'], [dir])).toEqual(['A=offered']);
});

test('a device that one folder defines twice is neither offered nor delivered', () => {
  const dir = folderWith({ 'a.json': spec([device('0')]), 'b.json': spec([device('0')]) });
  const problem = `${KIND}=0 is defined twice in ${dir}`;

  expect(findDeliverableDevices(KIND, [dir])).toEqual({ names: [], problems: [problem] });
  expect(() => variablesOf(['0'], [dir])).toThrow(problem);
});

test("a file in a folder's place is named, and spoils no other folder", () => {
  const dir = folderWith({ 'a.json': spec([device('0')]) });
  const file = join(dir, 'a.json');

  expect(findDeliverableDevices(KIND, [file, dir])).toEqual({
    names: [`${KIND}=0`],
    problems: [expect.stringContaining(`${file} cannot be read as a folder of CDI specs`)],
  });
});
