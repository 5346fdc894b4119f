import { nameOf } from '../pod.js';
import type { Refusal, Rule } from '../rule.js';
import { matches } from '../selector.js';

export class Unsupported implements Refusal {
  readonly kind = 'unsupported';
  readonly evictionHelps = false;

  constructor(readonly features: readonly string[]) {}

  get summary() {
    return [this.detail];
  }

  get detail() {
    return `unsupported by Tender: ${this.features.join(', ')}`;
  }
}

/** A hard rule that Tender cannot judge is never ignored. */
export const unsupported: Rule = {
  curedBy: ['pod-left'],
  prepare({ demand, labels }, cluster) {
    if (demand.unsupported.length > 0) return { blocked: new Unsupported(demand.unsupported) };
    const repeller = cluster.repellers
      .values()
      .find((pod) => pod.demand.repels.some(({ selector }) => selector && matches(selector, labels)));
    return repeller && { blocked: new Unsupported([`the inter-pod anti-affinity of ${nameOf(repeller)}`]) };
  },
};
