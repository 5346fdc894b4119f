import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from './listen.js';

async function portFor(options) {
  const { url, close } = await listen(createServer(), { what: 'a page', address: '127.0.0.1', ...options });
  onTestFinished(close);
  return Number(new URL(url).port);
}

test('a usual port that is taken gives way to a free one, and a chosen one is an error', async () => {
  const taken = await portFor({ port: 0 });
  expect(await portFor({ defaultPort: taken })).not.toBe(taken);
  await expect(portFor({ port: taken })).rejects.toThrow(/^cannot serve a page: .*EADDRINUSE/);
});
