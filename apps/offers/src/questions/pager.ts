import { randomUUID } from 'node:crypto';
import { PAGE_BYTES, type Page } from '@tender/contracts';
import type { Scan } from '@tender/scheduling';
import { addMs, type Clock } from '@tender/time';
import { LRUCache } from 'lru-cache';

/** Scheduling waits while a page is filled. */
const PAGE_MS = 5;
const MAX_OPEN_SCANS = 64;
const SCAN_TTL_MS = 30_000;

/** Cuts scans into pages, by bytes and by time. A scan is kept between pages, so no page starts over. */
export class Pager<Item> {
  private readonly open = new LRUCache<string, Scan<Item>>({ max: MAX_OPEN_SCANS, ttl: SCAN_TTL_MS });

  constructor(private readonly clock: Pick<Clock, 'now'>) {}

  first(scan: Scan<Item>): Page<Item> {
    const items: Item[] = [];
    const until = addMs(this.clock.now(), PAGE_MS);
    let bytes = 0;
    do {
      const next = scan.next();
      if (next.done) return { items };
      if (next.value === undefined) continue;
      items.push(next.value);
      bytes += Buffer.byteLength(JSON.stringify(next.value));
    } while (bytes < PAGE_BYTES && this.clock.now() < until);
    const cursor = randomUUID();
    this.open.set(cursor, scan);
    return { items, cursor };
  }

  next(cursor: string): Page<Item> {
    const scan = this.open.get(cursor);
    if (!scan) throw new Error('the listing was interrupted; ask again');
    this.open.delete(cursor);
    return this.first(scan);
  }
}
