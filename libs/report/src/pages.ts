import type { Listing } from '@tender/contracts';
import type { QueryClient } from './report.js';

/** Reads page after page, and stops early once it has `enough`. */
export async function readPages<Query, Item>(
  client: Pick<QueryClient, 'ask'>,
  listing: Listing<Query, Item>,
  query: Query,
  enough = Infinity,
): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.ask(listing, { query, cursor });
    items.push(...page.items);
    cursor = page.cursor;
  } while (cursor && items.length < enough);
  return items;
}
