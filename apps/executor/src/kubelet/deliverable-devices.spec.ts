import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findDeliverableDevices } from './deliverable-devices.js';

test('a device that could be found but not delivered is not offered', () => {
  const folder = mkdtempSync(join(tmpdir(), 'cdi-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'fake.json');
  const devices = [
    { name: 'good', containerEdits: { deviceNodes: [{ path: '/dev/zero' }] } },
    { name: 'plain-file', containerEdits: { deviceNodes: [{ path: file }] } },
    { name: 'odd-edit', containerEdits: { deviceNodes: [{ path: '/dev/null' }], intelRdt: {} } },
  ];
  writeFileSync(file, JSON.stringify({ cdiVersion: '0.6.0', kind: 'example.com/fake', devices }));

  expect(findDeliverableDevices('example.com/fake', [folder])).toEqual({
    names: ['example.com/fake=good'],
    problems: [expect.stringContaining('is not a device'), expect.stringContaining('intelRdt')],
  });
});
