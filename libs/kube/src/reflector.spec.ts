import { PassThrough } from 'node:stream';
import { errors } from 'undici';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Reflector } from './reflector.js';

test.each([
  { end: new errors.BodyTimeoutError(), warnings: 0 },
  { end: new errors.SocketError('other side closed'), warnings: 1 },
])('a watch that ends with $end.name is resumed, with $warnings warnings', async ({ end, warnings }) => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const bodies = [new PassThrough(), new PassThrough()];
  const kube = {
    get: async () => ({ metadata: { resourceVersion: '7' }, items: [] }),
    stream: vi.fn().mockResolvedValueOnce(bodies[0]).mockResolvedValue(bodies[1]),
  };
  const log = { warn: vi.fn() };
  new Reflector(kube, { path: '/api/v1/pods', log, signal: stop.signal });

  await vi.waitUntil(() => bodies[0].readableFlowing, 45_000);
  bodies[0].destroy(end);
  await vi.waitUntil(() => kube.stream.mock.calls.length === 2, 45_000);
  expect(kube.stream.mock.lastCall[1].query.resourceVersion).toBe('7');
  expect(log.warn).toHaveBeenCalledTimes(warnings);
});
