import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { Recovery } from './recovery.js';

test.each([
  { first: 'is answered', failure: undefined, matches: true },
  { first: 'is refused', failure: 'refusal', matches: true },
  {
    first: 'goes unanswered, and so may arrive after a successor has opened the stream',
    failure: 'silence',
    matches: false,
  },
])(
  'an epoch whose first request for the stream $first: it matches is $matches',
  async ({ failure, matches }) => {
    const { signal } = new AbortController();
    const recreate = vi.fn().mockResolvedValue({ config: {} });
    if (failure) recreate.mockRejectedValueOnce(new Error(failure));
    const stream = {
      recreate,
      epoch: async () => 1,
      connected: true,
      isOutage: ({ message }) => message === 'silence',
    };
    const context = { signal, log: pino({ enabled: false }), settings: { recoveryTimeout: 60_000 } };
    const leadership = { signal, epoch: 2, predecessor: 'stopped-cleanly', confirm: async () => undefined };
    expect(await new Recovery(context, leadership, stream).run(undefined, () => [])).toBe(matches);
  },
);
