import type { Bus } from '@tender/bus';
import type { Listing } from '@tender/contracts';
import { now } from '@tender/service';
import { Pager, type Scan } from './pager.js';

export function serveListing<Query, Item>(
  bus: Bus,
  listing: Listing<Query, Item>,
  signal: AbortSignal,
  scan: (query: Query) => Scan<Item>,
): void {
  const pager = new Pager<Item>(now);
  bus.serve(listing, signal, ({ query, cursor }) => (cursor ? pager.next(cursor) : pager.first(scan(query))));
}
