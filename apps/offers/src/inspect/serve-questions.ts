import type { Bus } from '@tender/bus';
import { EXPLAIN, LIST_CLAIMS, LIST_GANGS, LIST_MISSES, LIST_OFFERS, LIST_PODS } from '@tender/contracts';
import { now } from '@tender/service';
import type { Books } from './books.js';
import { explain, scanMisses } from './explain.js';
import { scanClaims, scanGangs, scanOffers, scanPods } from './scans.js';
import { serveListing } from './serve-listing.js';

/** Answers the read-only calls behind `tender why`, `get` and `describe`. The ledger must have recovered. */
export function serveQuestions(bus: Bus, books: Books, signal: AbortSignal): void {
  serveListing(bus, LIST_PODS, signal, (filter) => scanPods(books, filter));
  serveListing(bus, LIST_OFFERS, signal, (filter) => scanOffers(books, filter));
  serveListing(bus, LIST_CLAIMS, signal, (filter) => scanClaims(books, filter, now));
  serveListing(bus, LIST_GANGS, signal, (filter) => scanGangs(books, filter));
  serveListing(bus, LIST_MISSES, signal, ({ uid }) => scanMisses(books, uid, now()));
  bus.serve(EXPLAIN, signal, ({ uid }) => ({ explanation: explain(books, uid, now()) }));
}
