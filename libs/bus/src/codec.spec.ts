import { NEXT_TRIES } from '@tender/contracts';
import { expect, test } from 'vitest';
import { decode, decodeReply, NewerMessageError, RefusedError } from './codec.js';

const message = (envelope) => ({ string: () => JSON.stringify(envelope) });

test.for([
  { v: 2, body: { tries: [] } },
  { v: 2, payload: 'elsewhere' },
  { v: 2, error: { code: 7 } },
])('%j is refused as newer, whatever else has changed', (envelope) => {
  for (const read of [decode, decodeReply]) {
    expect(() => read(NEXT_TRIES.reply, 1, message(envelope))).toThrow(NewerMessageError);
    expect(() => read(NEXT_TRIES.reply, 1, message(envelope))).toThrow(
      'schema version 2; this release reads 1',
    );
  }
});

test("a newer release's refusal keeps its words", () => {
  const read = () => decodeReply(NEXT_TRIES.reply, 1, message({ v: 2, error: 'too old' }));
  expect(read).toThrow(RefusedError);
  expect(read).toThrow('too old');
});

test('added fields are read past', () => {
  expect(decode(NEXT_TRIES.reply, 1, message({ v: 1, more: 1, body: { tries: [], more: 1 } }))).toEqual({
    tries: [],
  });
});
