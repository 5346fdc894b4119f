import { LIST_PODS } from '@tender/contracts';
import { expect, test } from 'vitest';
import { readPages } from './pages.js';

const PAGES = {
  first: { items: ['a', 'b'], cursor: 'empty' },
  empty: { items: [], cursor: 'last' },
  last: { items: ['c'] },
};
const line = { ask: async (_, { cursor = 'first' }) => PAGES[cursor] };

test.each([
  [undefined, ['a', 'b', 'c']],
  [3, ['a', 'b', 'c']],
  [2, ['a', 'b']],
])('when %s items are enough, it reads %j', async (enough, items) => {
  expect(await readPages(line, LIST_PODS, {}, enough)).toEqual(items);
});
