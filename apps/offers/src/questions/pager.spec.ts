import { PAGE_BYTES } from '@tender/contracts';
import { expect, test } from 'vitest';
import { Pager } from './pager.js';

function pagesOf(pager, items) {
  const pages = [pager.first(items.values())];
  while (pages.at(-1).cursor) pages.push(pager.next(pages.at(-1).cursor));
  return pages;
}

test('pages are cut by bytes, and together hold every item once', () => {
  const items = Array.from({ length: 1000 }, (_, index) => `${index}${'é'.repeat(1000)}`);
  const pages = pagesOf(new Pager({ now: () => 0 }), items);
  expect(pages.flatMap((page) => page.items)).toEqual(items);
  for (const page of pages) expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(PAGE_BYTES + 4096);
});

test('a scan that finds nothing for a long time gives way, and a cursor is good once', () => {
  let now = 0;
  const pager = new Pager({ now: () => now++ });
  const pages = pagesOf(pager, [...Array(50).fill(undefined), 'last']);
  expect(pages[0].items).toEqual([]);
  expect(pages.flatMap((page) => page.items)).toEqual(['last']);
  expect(() => pager.next(pages[0].cursor)).toThrow('ask again');
});
