import { expect, test } from 'vitest';
import { WriteThroughCache } from './write-through-cache.js';

const at = (version: number, key = 'web') => ({ uid: 'u', key, version: String(version) });
const seen = (version: number, key?: string) => (cache) => cache.observe(at(version, key));
const wrote = (version: number) => (cache) => cache.wrote(at(version));
const gone = (version: number) => (cache) => cache.forget('u', String(version));
const removed = (cache) => cache.removed('u');
const listed = (version: number) => (cache) => cache.listed(String(version));

test.each([
  { name: 'a reply counts before the watch shows it', steps: [seen(9), wrote(10)], holds: '10' },
  { name: 'a late watch does not undo a later write', steps: [wrote(9), wrote(10), seen(9)], holds: '10' },
  { name: "someone's later edit counts", steps: [wrote(9), seen(9), seen(10)], holds: '10' },
  { name: 'a late reply does not undo an edit', steps: [seen(10), wrote(9)], holds: '10' },
  { name: 'a late reply does not undo a deletion', steps: [seen(9), gone(10), wrote(9)] },
  { name: 'a late watch does not undo our deletion', steps: [wrote(9), removed, seen(9)] },
  { name: 'a list ends a write that it does not hold', steps: [wrote(9), listed(20)] },
  { name: 'a restored server starts lower', steps: [seen(90), gone(91), listed(5), wrote(6)], holds: '6' },
  { name: 'an object can pass to another Service', steps: [seen(9), seen(10, 'db')] },
])('$name', ({ steps, holds }) => {
  const cache = new WriteThroughCache(() => undefined);
  for (const step of steps) step(cache);
  expect(cache.of('web').map(({ version }) => version)).toEqual(holds ? [holds] : []);
});
