import { isDeepStrictEqual } from 'node:util';
import type { Bus } from '@tender/bus';
import { MAX_OFFERS_A_MESSAGE, OFFERS, type Offer } from '@tender/contracts';

/** Publishes each host's offer to the ledger, or the reason why it has none. */
export class OfferPublisher {
  private readonly entries = new Map<string, Offer | string>();
  private readonly unsent = new Map<string, Offer | string>();

  constructor(private readonly bus: Bus) {}

  get(node: string): Offer | string | undefined {
    return this.entries.get(node);
  }

  /** `listed` is false for a host without a Node: that is said once, and not repeated. */
  set(node: string, entry: Offer | string, listed: boolean): void {
    if (!isDeepStrictEqual(this.entries.get(node), entry) && (listed || this.entries.has(node)))
      this.unsent.set(node, entry);
    if (listed) this.entries.set(node, entry);
    else this.entries.delete(node);
  }

  sendChanges(): void {
    this.send([...this.unsent]);
  }

  /** An offer that is not repeated expires. */
  sendAll(): void {
    this.send([...new Map([...this.entries, ...this.unsent])]);
  }

  private send(entries: [string, Offer | string][]): void {
    this.unsent.clear();
    while (entries.length > 0) {
      const some = entries.splice(0, MAX_OFFERS_A_MESSAGE);
      this.bus.publish(OFFERS, {
        live: some.flatMap(([, entry]) => (typeof entry === 'string' ? [] : entry)),
        rescinded: some.flatMap(([node, reason]) => (typeof reason === 'string' ? { node, reason } : [])),
      });
    }
  }
}
