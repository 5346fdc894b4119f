// The flow of chunks, with a fake clock, host and caller.
import { Writable } from 'node:stream';
import { BEAT, LOG_CHUNK, LOG_WINDOW } from '@tender/contracts';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { LogStreams, MAX_STREAMS_A_HOST, SILENCE_MS } from './log-streams.js';
import { refuse } from './refusal.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const pass = (ms = 200) => vi.advanceTimersByTimeAsync(ms);

class Caller extends Writable {
  text = '';
  code?: number;
  get headersSent() {
    return this.code !== undefined;
  }
  writeHead(code: number) {
    this.code = code;
    return this;
  }
  flushHeaders() {}
  _write(data, _encoding, done) {
    this.text += data;
    done();
  }
}

function setUp() {
  const handlers = new Map();
  const demands = [];
  const streams = new LogStreams({
    publish: (_node, _topic, demand) => demands.push(demand),
    subscribe: (topic, handle) => handlers.set(topic, handle),
  });
  function open(options = {}, node = 'attic') {
    const caller = new Caller();
    const source = { node, taskId: 'u.1', options: { container: 'app', ...options } };
    void streams.open(source, caller).then((refusal) => refusal && refuse(caller, refusal));
    const { stream } = demands.at(-1);
    const send = (index, text, more = {}, from = node) =>
      handlers.get(LOG_CHUNK)(from, { stream, index, data: btoa(text), ...more });
    return { caller, send };
  }
  return { open, demands, beat: () => handlers.get(BEAT)('attic') };
}

test('only chunks of the host that was asked count, and each once', async () => {
  const { open } = setUp();
  open({}, 'cellar');
  const { caller, send } = open();
  send(0, 'forged', {}, 'cellar');
  send(0, 'one ');
  send(0, 'one ');
  send(1, 'two', { last: true });
  await pass();
  expect(caller).toMatchObject({ code: 200, text: 'one two', writableFinished: true });
});

test('a caller that does not read holds the host up, for as long as it likes', async () => {
  const { open, demands, beat } = setUp();
  const { caller, send } = open();
  caller.cork();
  for (let index = 0; index < LOG_WINDOW; index++) send(index, 'x');
  for (let second = 0; second < 30; second++) await pass(1000).then(beat);
  expect(demands.at(-1)).toMatchObject({ received: 0, cancel: undefined });
  caller.uncork();
  await pass();
  expect(demands.at(-1)).toMatchObject({ received: LOG_WINDOW, cancel: undefined });
});

test.each([
  { indexes: [0, 2], error: 'a part of the log from the lent host attic was lost' },
  {
    indexes: [...Array(LOG_WINDOW + 1).keys()],
    error: 'the lent host attic sent more than it was asked for',
  },
])('the stream breaks when $error', async ({ indexes, error }) => {
  const { open, demands } = setUp();
  const { caller, send } = open();
  for (const index of indexes) send(index, '');
  await pass();
  expect([caller.text, caller.destroyed, demands.at(-1).cancel]).toEqual([`\nerror: ${error}\n`, true, true]);
});

test('a host that never answers gives an error', async () => {
  const { caller } = setUp().open();
  await pass(SILENCE_MS + 2000);
  expect(caller).toMatchObject({ code: 500, text: 'the lent host attic does not answer' });
});

test('a quiet log is followed for as long as its host beats', async () => {
  const { open, beat } = setUp();
  const { caller, send } = open({ follow: true });
  send(0, '');
  for (let second = 0; second < 30; second++) await pass(1000).then(beat);
  expect(caller).toMatchObject({ code: 200, text: '' });
  await pass(SILENCE_MS + 2000);
  expect(caller.text).toContain('does not answer');
});

test('streams are capped, and a caller that leaves cancels its own and frees its place', async () => {
  const { open, demands } = setUp();
  const [first] = Array.from({ length: MAX_STREAMS_A_HOST }, () => open());
  const [crowded, elsewhere] = [open(), open({}, 'cellar')];
  await pass();
  expect(crowded.caller.text).toBe('24 logs of the lent host attic are open already');
  expect(elsewhere.caller.code).toBeUndefined();
  first.caller.destroy();
  await pass();
  expect(demands.at(-1)).toMatchObject({ stream: demands[0].stream, cancel: true });
  const { caller } = open();
  await pass();
  expect(caller.code).toBeUndefined();
});
