import { expect, test } from 'vitest';
import { Identity } from './identity.js';

function read(text: string) {
  const kube = { get: () => Promise.resolve({ data: { 'framework.json': text } }) };
  return new Identity(kube, { leaseNamespace: 'ns', schedulerName: 'tender' }).read(
    new AbortController().signal,
  );
}

test('the stored framework id is read', async () => {
  expect(await read('{"format":1,"id":"F1"}')).toBe('F1');
});

test.each([
  ['{"format":2}', 'was written by a newer Tender (format 2; this one reads 1)'],
  ['{"format":1}', 'is damaged'],
  ['{', 'is damaged'],
])('a ConfigMap that holds %s is refused, because it %s', async (text, problem) => {
  await expect(read(text)).rejects.toThrow(`the ConfigMap ns/tender.mesos ${problem}`);
});
