import { expect, test, vi } from 'vitest';
import { Bus } from './bus.js';
import { connectToNats } from './connect.js';

vi.mock('./connect.js');

test('an outage is logged once, however often the server turns the client away', async () => {
  const types = ['disconnect', 'disconnect', 'disconnect', 'reconnect', 'disconnect'];
  const told = Promise.withResolvers();
  vi.mocked(connectToNats).mockResolvedValue({
    *status() {
      for (const type of types) yield { type };
      told.resolve();
    },
  });
  const levels = [];
  const log = { warn: () => levels.push('warn'), info: () => levels.push('info') };
  await Bus.connect({ url: 'nats://unused', schedulerName: 'tender', clientName: 'test', log });
  await told.promise;
  expect(levels).toEqual(['warn', 'info', 'warn']);
});
