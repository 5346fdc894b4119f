import { MAX_VICTIMS_A_MESSAGE, type Order } from '@tender/contracts';
import type { Decision } from './decider.js';

/** Small orders spread over the binders. */
const CLAIMS_AN_ORDER = 32;

/** The messages that carry these decisions to the binders. */
export function ordersFor(decisions: readonly Decision[], strict: boolean): Order[] {
  const orders: Order[] = [];
  for (const { gang, claims = [], evictions = [] } of decisions) {
    if (gang !== undefined) {
      orders.push({ kind: 'gang', gang, claims: [...claims] });
    } else {
      for (const claim of claims) {
        const last = orders.at(-1);
        if (last?.kind === 'bind' && last.claims.length < CLAIMS_AN_ORDER) last.claims.push(claim);
        else orders.push({ kind: 'bind', claims: [claim] });
      }
    }
    for (let at = 0; at < evictions.length; at += MAX_VICTIMS_A_MESSAGE) {
      orders.push({ kind: 'evict', strict, evictions: evictions.slice(at, at + MAX_VICTIMS_A_MESSAGE) });
    }
  }
  return orders;
}
