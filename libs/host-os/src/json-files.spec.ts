import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inspect } from 'node:util';
import { NewerFormatError } from '@tender/contracts';
import { temporaryFolder } from '@tender/harness';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { readVersionedFile, writeVersionedFile } from './json-files.js';

const Token = z.object({ token: z.string() });
const newPath = () => join(temporaryFolder(), 'token.json');

function errorOfReading(text: string): Error | undefined {
  const path = newPath();
  writeFileSync(path, text);
  try {
    readVersionedFile(path, 1, Token);
  } catch (error) {
    return error as Error;
  }
}

test('a versioned file is absent until written, and keeps its stored layout', () => {
  const path = newPath();
  expect(readVersionedFile(path, 1, Token)).toBeUndefined();
  writeVersionedFile(path, 1, { token: 'a' });
  expect(readFileSync(path, 'utf8')).toBe('{\n  "format": 1,\n  "token": "a"\n}\n');
  expect(readVersionedFile(path, 1, Token)).toEqual({ token: 'a' });
});

test('a newer file is refused as newer, although it fails the schema', () => {
  const error = errorOfReading('{"format": 2}');
  expect(error).toBeInstanceOf(NewerFormatError);
  expect(error?.message).toMatch(/token\.json was written by a newer Tender \(format 2; this one reads 1\)/);
});

test.each(['', 'null', '{"token": s3cret', '{"token": "s3cret"}', '{"format": 1, "token": ["s3cret"]}'])(
  '%j is damaged, and the error does not quote it',
  (text) => {
    const error = errorOfReading(text);
    expect(error?.message).toMatch(/token\.json is damaged/);
    expect(inspect(error)).not.toContain('s3cret');
  },
);

test('a file that cannot be read is not called damaged', () => {
  expect(() => readVersionedFile(dirname(newPath()), 1, Token)).toThrow(/^cannot read .*EISDIR/);
});
