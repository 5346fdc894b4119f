import { appendFileSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { LogOptions } from '@tender/contracts';
import { afterAll, expect, test } from 'vitest';
import { readLog } from './read-log.js';

const folder = mkdtempSync(join(tmpdir(), 'tender log '));
afterAll(() => rmSync(folder, { recursive: true }));

const record = (second: number, line: string, tag = 'F') =>
  `2020-01-01T00:00:0${second}.5Z stdout ${tag} ${line}\n`;

function read(content: string, options: Partial<LogOptions>, isLive = () => false) {
  const path = join(folder, '0.log');
  writeFileSync(path, content);
  return {
    path,
    log: readLog({ path, isLive }, { container: 'main', ...options }, new AbortController().signal),
  };
}

test.each<[Partial<LogOptions>, string]>([
  [{}, 'one\ntwo\n\n'],
  [{ tailLines: 0 }, ''],
  [{ tailLines: 1 }, '\n'],
  [{ tailLines: 9 }, 'one\ntwo\n\n'],
  [{ limitBytes: 5 }, 'one\nt'],
  [{ sinceSeconds: 5 }, ''],
  [
    { sinceTime: '2020-01-01T00:00:02Z', timestamps: true },
    '2020-01-01T00:00:02.500000000Z two\n2020-01-01T00:00:03.500000000Z \n',
  ],
])('%j', async (options, expected) => {
  const content = record(1, 'one') + record(2, 't', 'P') + record(2, 'wo') + record(3, '');
  expect(await text(read(content, options).log)).toBe(expected);
});

test('a tail reaches back over many blocks', async () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `${index}`);
  const { log } = read(lines.map((line) => record(1, line)).join(''), { tailLines: 5000 });
  expect(await text(log)).toBe(`${lines.slice(-5000).join('\n')}\n`);
});

test('a follower misses nothing when the file is rotated, and ends with the container', async () => {
  let isLive = true;
  const { path, log } = read(record(1, 'one'), { follow: true }, () => isLive);
  expect(String((await log.next()).value)).toBe('one\n');
  appendFileSync(path, record(2, 'two'));
  renameSync(path, `${path}.old`);
  writeFileSync(path, record(3, 'three'));
  isLive = false;
  expect(await text(log)).toBe('two\nthree\n');
});
