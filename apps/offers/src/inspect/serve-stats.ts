import type { Bus } from '@tender/bus';
import { STATS_QUEUE, STATS_ROOM, STATS_TOTALS } from '@tender/contracts';
import { now } from '@tender/service';
import { BindingCounts } from './binding-counts.js';
import type { Books } from './books.js';
import { scanQueue } from './queue-scan.js';
import { scanRoom } from './room-scan.js';
import { serveListing } from './serve-listing.js';

/** Answers the console. The ledger must have recovered. */
export function serveStats(bus: Bus, books: Books, epoch: number, signal: AbortSignal): void {
  const since = now();
  const bindings = new BindingCounts(books.schedulerName);
  books.directory.onBound = (record, at) => bindings.add(record, at);
  bus.serve(STATS_TOTALS, signal, () => ({
    epoch,
    countedForMs: Math.round(now() - since),
    bound: bindings.byLatency,
    pending: books.ledger.pending.size,
  }));
  serveListing(bus, STATS_ROOM, signal, () => scanRoom(books));
  serveListing(bus, STATS_QUEUE, signal, () => scanQueue(books));
}
