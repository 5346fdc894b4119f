import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findCdiDevices } from './cdi.js';

test('only distinct devices whose nodes exist are found', () => {
  const dir = mkdtempSync(join(tmpdir(), 'tender cdi '));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const device = (name, ...paths) => ({
    name,
    containerEdits: { deviceNodes: paths.map((path) => ({ path })) },
  });
  const devices = [
    device('all', '/dev/null', '/dev/zero'),
    device('0', '/dev/null'),
    device('1', '/dev/zero'),
    device('UUID-0', '/dev/null'),
    device('2', join(dir, 'unplugged')),
  ];
  writeFileSync(join(dir, 'a.json'), JSON.stringify({ cdiVersion: '0.6.0', kind: 'example.com/x', devices }));
  writeFileSync(join(dir, 'b.yaml'), 'cdiVersion: 0.6.0\nkind: example.com/y\ndevices:\n- name: "0"\n');
  writeFileSync(join(dir, 'c.yaml'), '[');

  expect(findCdiDevices('example.com/x', [dir, join(dir, 'absent')])).toEqual({
    names: ['example.com/x=0', 'example.com/x=1'],
    problems: [
      `${join(dir, 'c.yaml')} cannot be read as a CDI spec`,
      `example.com/x=2 needs ${join(dir, 'unplugged')}, which does not exist`,
    ],
  });
  expect(findCdiDevices('example.com/y', [dir]).names).toEqual(['example.com/y=0']);
});
