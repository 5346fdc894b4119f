import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeVolume } from './volume-files.js';

const file = (path: string, text: string) => ({ path, mode: 0o400, data: btoa(text) });

test('files come, change and go, and no old content stays', () => {
  const folder = mkdtempSync(join(tmpdir(), 'tender volume '));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeVolume(folder, [file('a', 'one'), file('gone', '')]);
  expect(statSync(join(folder, 'a')).mode & 0o777).toBe(0o400);

  writeVolume(folder, [file('a/b', 'two'), file('c', 'three')], process.getgid?.());
  expect(['a/b', 'c'].map((path) => readFileSync(join(folder, path), 'utf8'))).toEqual(['two', 'three']);
  expect(statSync(join(folder, 'c')).mode & 0o777).toBe(0o440);
  expect(readdirSync(folder).filter((name) => !/^\.\.[0-9a-f]+$/.test(name))).toEqual(['..data', 'a', 'c']);
  expect(readdirSync(folder)).toHaveLength(4);
});
