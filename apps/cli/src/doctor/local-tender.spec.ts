import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { identify } from '@tender/host-os';
import { expect, onTestFinished, test } from 'vitest';
import { checkLocalTender } from './local-tender.js';

const live = JSON.stringify([{ name: 'etcd', ...identify(process.pid) }]);
const ended = JSON.stringify([{ name: 'etcd', pid: process.pid, birth: 'earlier' }]);

test.each([
  ['processes.json', ended, 'ok', /^is not running$/],
  ['processes.json', live, 'warning', /^was killed, and left etcd running$/],
  ['format.json', '{"format":99}', 'fault', /written by a newer Tender/],
  [
    'tender.json',
    '{"token":"secret',
    'fault',
    /tender\.json is damaged\. Remove it, or use another data folder\.$/,
  ],
  ['tender.json', '{"format":2}', 'fault', /tender\.json was written by a newer Tender \(format 2;/],
])('the state in %s, case %#', (file, content, status, text) => {
  const folder = mkdtempSync(join(tmpdir(), 'tender doctor '));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, file), content);
  expect(checkLocalTender(folder)).toMatchObject({ status, text: expect.stringMatching(text) });
});
