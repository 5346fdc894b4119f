import type { Refusal, Rule } from '../rule.js';
import { barringTaint, formatTaint, type Taint } from '../tolerations.js';

export class Tainted implements Refusal {
  readonly evictionHelps = false;
  readonly summary = ['node(s) had untolerated taint(s)'];

  constructor(readonly taint: Taint) {}

  get detail() {
    return `has the taint ${formatTaint(this.taint)}, which the pod does not tolerate`;
  }

  get remedy() {
    return `tolerate the taint ${formatTaint(this.taint)}`;
  }
}

export const taints: Rule = {
  curedBy: ['node'],
  prepare: ({ demand }) => ({
    refuse({ info }) {
      const taint = barringTaint(demand.tolerations, info.taints);
      return taint && new Tainted(taint);
    },
  }),
};
