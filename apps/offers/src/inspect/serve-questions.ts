import type { Bus } from '@tender/bus';
import {
  EXPLAIN,
  LIST_CLAIMS,
  LIST_GANGS,
  LIST_MISSES,
  LIST_OFFERS,
  LIST_PODS,
  type Listing,
} from '@tender/contracts';
import { now } from '@tender/service';
import type { Books } from './books.js';
import { explain, scanMisses } from './explain.js';
import { Pager, type Scan } from './pager.js';
import { scanClaims, scanGangs, scanOffers, scanPods } from './scans.js';

/** Answers the read-only calls behind `tender why`, `get` and `describe`. The ledger must have recovered. */
export function serveQuestions(bus: Bus, books: Books, signal: AbortSignal): void {
  const serveListing = <Query, Item>(listing: Listing<Query, Item>, scan: (query: Query) => Scan<Item>) => {
    const pager = new Pager<Item>(now);
    bus.serve(listing, signal, ({ query, cursor }) =>
      cursor ? pager.next(cursor) : pager.first(scan(query)),
    );
  };
  serveListing(LIST_PODS, (filter) => scanPods(books, filter));
  serveListing(LIST_OFFERS, (filter) => scanOffers(books, filter));
  serveListing(LIST_CLAIMS, (filter) => scanClaims(books, filter, now));
  serveListing(LIST_GANGS, (filter) => scanGangs(books, filter));
  serveListing(LIST_MISSES, ({ uid }) => scanMisses(books, uid, now()));
  bus.serve(EXPLAIN, signal, ({ uid }) => ({ explanation: explain(books, uid, now()) }));
}
