import { isDeepStrictEqual } from 'node:util';
import { OFFER_LIFE_MS, OFFER_LINGER_MS, type Offer, type OfferNews } from '@tender/contracts';

/**
 * Offers from outside the cluster. One is live while it is repeated. Once it expires or is rescinded it
 * lingers as a reason, for whoever asks why, and then it is forgotten. Room stays debited throughout.
 */
export class OutsideOffers {
  private readonly entries = new Map<string, { offer: Offer | string; endsAt: number }>();

  constructor(private readonly onChange: (node: string) => void) {}

  /** The live offer, or why there is none. */
  of(node: string): Offer | string | undefined {
    return this.entries.get(node)?.offer;
  }

  hear({ live, rescinded }: OfferNews, now: number): void {
    for (const offer of live) this.set(offer.node, offer, now + OFFER_LIFE_MS);
    for (const { node, reason } of rescinded) this.set(node, reason, now + OFFER_LINGER_MS);
  }

  tick(now: number): void {
    for (const [node, { offer, endsAt }] of this.entries) {
      if (now < endsAt) continue;
      if (typeof offer !== 'string') {
        this.set(
          node,
          'had an offer that expired, because the relay has fallen silent',
          now + OFFER_LINGER_MS,
        );
      } else {
        this.entries.delete(node);
        this.onChange(node);
      }
    }
  }

  private set(node: string, offer: Offer | string, endsAt: number): void {
    const changed = !isDeepStrictEqual(this.of(node), offer);
    this.entries.set(node, { offer, endsAt });
    if (changed) this.onChange(node);
  }
}
