import { expect, test } from 'vitest';
import { IssuedKeysStore } from './issued-keys-store.js';

test.each([
  ['{"format": 2}', /^the ConfigMap tender\.keys\.a was written by a newer Tender \(format 2;/],
  ['{"format": 1}', /^the ConfigMap tender\.keys\.a is damaged$/],
  ['{', /is damaged$/],
])('a ConfigMap that holds %s is refused', async (text, message) => {
  const data = { 'register.json': text, 'account.jwt': 'jwt' };
  const configMaps = {
    versionOf: async () => '1',
    get: async () => ({ metadata: { resourceVersion: '1' }, data }),
  };
  const store = new IssuedKeysStore(configMaps, { account: { id: 'A' } });
  await expect(store.update((unchanged) => unchanged)).rejects.toThrow(message);
});
