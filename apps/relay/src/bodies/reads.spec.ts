import { expect, test, vi } from 'vitest';
import { requestToken } from './reads.js';

test.each([
  [3607, 3600],
  [7200, 7200],
])(
  'a token of %i s is requested for %i s, which no API server extends',
  async (expirationSeconds, requested) => {
    const create = vi.fn(async () => ({ status: { token: 'secret' } }));
    await requestToken({ create }, { pod: { namespace: 'a' }, serviceAccount: 'default', expirationSeconds });
    expect(create.mock.calls[0][1].spec.expirationSeconds).toBe(requested);
  },
);
