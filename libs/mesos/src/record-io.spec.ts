import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readRecords, RecordIoError } from './record-io.js';

const SEEDED = { seed: 6, numRuns: 200 };
const LIMIT = 1000;
const records = fc.array(fc.string({ unit: 'binary', maxLength: 40 }), { maxLength: 8 });
const sizes = fc.array(fc.integer({ min: 1, max: 50 }), { minLength: 1 });
const framed = (texts) => texts.map((text) => `${Buffer.byteLength(text)}\n${text}`).join('');

async function* split(text, chunkSizes) {
  const bytes = Buffer.from(text);
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    yield bytes.subarray(at, (at += chunkSizes[turn % chunkSizes.length]));
  }
}

async function readAll(chunks) {
  const texts = [];
  try {
    for await (const record of readRecords(chunks, LIMIT)) texts.push(record.toString());
    return { texts };
  } catch (error) {
    return { texts, error };
  }
}

test('records survive any split', async () => {
  await fc.assert(
    fc.asyncProperty(records, sizes, async (texts, chunkSizes) => {
      expect(await readAll(split(framed(texts), chunkSizes))).toEqual({ texts });
    }),
    SEEDED,
  );
});

test.each([
  ['1001\n', 'a record is over the limit of 1000 bytes'],
  ['99999999999999999999999', 'a record is over the limit of 1000 bytes'],
  ['0'.repeat(21), "a record's length has too many digits"],
  ['\n', "a record's length is not a decimal number"],
  ['-2\n{}', "a record's length is not a decimal number"],
  ['2\r\n{}', "a record's length is not a decimal number"],
  ['<html>', "a record's length is not a decimal number"],
  ['12', 'the stream ended inside a record'],
  ['3\n{}', 'the stream ended inside a record'],
])('%j is refused, after the records before it', async (tail, message) => {
  await fc.assert(
    fc.asyncProperty(records, sizes, async (texts, chunkSizes) => {
      const result = await readAll(split(framed(texts) + tail, chunkSizes));
      expect(result).toEqual({ texts, error: new RecordIoError(message) });
    }),
    { ...SEEDED, numRuns: 30 },
  );
});

test('a record may be as large as the limit', async () => {
  const texts = ['x'.repeat(LIMIT)];
  expect(await readAll(split(framed(texts), [1]))).toEqual({ texts });
});
