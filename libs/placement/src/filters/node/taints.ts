import { untoleratedTaint, formatTaint, type Taint } from '@tender/kube-model';
import type { Filter, Refusal } from '../filter.js';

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

export const taints: Filter = {
  curedBy: ['node'],
  prepare: ({ requirements }) => ({
    refuse({ info }) {
      const taint = untoleratedTaint(requirements.tolerations, info.taints);
      return taint && new Tainted(taint);
    },
  }),
};
