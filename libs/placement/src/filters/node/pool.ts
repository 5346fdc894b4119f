import { formatSelector, matches, type Selector } from '@tender/kube-model';
import type { Filter, Refusal } from '../filter.js';

export class OutsidePool implements Refusal {
  readonly evictionHelps = false;
  readonly summary = ["node(s) didn't match the scheduler's node selector"];

  constructor(readonly pool: Selector) {}

  get detail() {
    return `is outside Tender's pool, ${formatSelector(this.pool)}`;
  }

  get remedy() {
    return `label the node to match ${formatSelector(this.pool)}`;
  }
}

export const pool: Filter = {
  curedBy: ['node'],
  prepare(_pod, _cluster, policy) {
    if (policy.pool.length === 0) return undefined;
    const refusal = new OutsidePool(policy.pool);
    return { refuse: ({ info }) => (matches(policy.pool, info.labels) ? undefined : refusal) };
  },
};
