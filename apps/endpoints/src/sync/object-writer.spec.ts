import { NAMES } from '@tender/contracts';
import { expect, test, vi } from 'vitest';
import { LABELS, MANAGERS } from '../labels.js';
import { SLICES } from './kinds.js';
import { ObjectWriter } from './object-writer.js';

function setUp(format: string) {
  const metadata = {
    namespace: 'shop',
    name: 'web-x',
    labels: { [LABELS.sliceManager]: MANAGERS.tender },
    annotations: { [NAMES.formatAnnotation]: format },
  };
  const request = vi.fn(async () => ({ metadata }));
  const cache = { wrote: vi.fn(), removed: vi.fn() };
  const telemetry = { count: (_resource, _verb, reply) => reply };
  const writer = new ObjectWriter(SLICES, cache, { replace: request, delete: request }, telemetry, undefined);
  const slice = SLICES.read({ metadata });
  return { request, replace: () => writer.write({ metadata }, slice), remove: () => writer.delete(slice) };
}

test('an object of the current format is replaced and deleted', async () => {
  const { request, replace, remove } = setUp('1');
  await replace();
  await remove();
  expect(request).toHaveBeenCalledTimes(2);
});

test('an object of a newer format is left as it is', async () => {
  const { request, replace, remove } = setUp('2');
  for (const write of [replace, remove])
    await expect(write()).rejects.toThrow('endpointslices shop/web-x was written by a newer Tender');
  expect(request).not.toHaveBeenCalled();
});
