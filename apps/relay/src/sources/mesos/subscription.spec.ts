import { expect, test } from 'vitest';
import { Subscription } from './subscription.js';

test('while its id cannot be stored, it takes no offer and registers no further framework', async () => {
  const asked = [];
  const identity = {
    read: () => Promise.resolve(undefined),
    store: () => Promise.reject(new Error('configmaps is forbidden')),
    subscribe: (id) =>
      Promise.resolve({ frameworkId: id ?? `F${asked.length}`, close() {} }).finally(() => asked.push(id)),
  };
  const received = [];
  const framework = {
    subscribed: () => received.push('subscribed'),
    disconnected: (why) => received.push(why),
  };
  const subscription = new Subscription(identity, { warn() {} }, () => undefined);
  await subscription.run(framework, () => asked.length < 2, new AbortController().signal);
  expect(asked).toEqual([undefined, 'F0']);
  expect(received).toEqual(['configmaps is forbidden', 'configmaps is forbidden']);
});
