import { PassThrough, Readable } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { LOG_CHUNK_BYTES, LOG_WINDOW } from '@tender/contracts';
import { expect, test, vi } from 'vitest';
import { LogStreams, MAX_LOG_STREAMS } from './log-streams.js';

const demand = (stream: string, more = {}) => ({ stream, task: 'a.1', options: {}, received: 0, ...more });

test('a log is sent within the window, whole and once', async () => {
  const sent = [];
  const log = Buffer.alloc(10 * LOG_CHUNK_BYTES, 'x');
  const streams = new LogStreams(
    async () => Readable.from([log]),
    (chunk) => sent.push(chunk),
  );
  streams.demand(demand('s'), 0);
  await vi.waitUntil(() => sent.length >= LOG_WINDOW, 30_000);
  await turn();
  expect(sent).toHaveLength(LOG_WINDOW);
  streams.demand(demand('s', { received: LOG_WINDOW }), 0);
  await vi.waitUntil(() => sent.at(-1).last, 30_000);
  streams.demand(demand('s'), 0);
  await turn();
  expect(sent.map(({ index }) => index)).toEqual([...Array(12).keys()]);
  expect(Buffer.concat(sent.map(({ data }) => Buffer.from(data, 'base64'))).equals(log)).toBe(true);
});

test('streams are capped, and end when cancelled or no longer demanded', async () => {
  const sent = [];
  const sources = Array.from({ length: MAX_LOG_STREAMS }, () => new PassThrough());
  const unopened = [...sources];
  const streams = new LogStreams(
    async () => unopened.shift(),
    (chunk) => sent.push(chunk),
  );
  for (let index = 0; index <= MAX_LOG_STREAMS; index++) streams.demand(demand(`${index}`), 0);
  await turn();
  expect(sent.filter(({ error }) => error)).toMatchObject([{ stream: `${MAX_LOG_STREAMS}`, last: true }]);
  streams.demand(demand('0', { cancel: true }), 0);
  expect(sources[0].destroyed).toBe(true);
  streams.demand(demand('1', { received: 1 }), 9000);
  streams.expire(10_000);
  expect(sources.filter(({ destroyed }) => !destroyed)).toEqual([sources[1]]);
});
