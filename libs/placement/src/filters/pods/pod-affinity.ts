import { formatTarget, newcomerSelects, type PodTerm } from '../../model/pod-terms.js';
import { groupByTallies } from '../../state/domain-counter.js';
import { tallySelected } from '../../state/term-counters.js';
import type { Filter, Refusal } from '../filter.js';

export class NoCompanion implements Refusal {
  readonly evictionHelps = false;
  readonly summary = ["node(s) didn't match pod affinity rules"];

  /** Without a domain, the node lacks the key. */
  constructor(
    readonly terms: readonly PodTerm[],
    readonly topologyKey: string,
    readonly domain: string | undefined,
  ) {}

  get detail() {
    if (this.domain === undefined) return `has no label ${this.topologyKey}, which the pod's affinity needs`;
    return `no pod with ${this.target} runs in ${this.topologyKey}=${this.domain}`;
  }

  get remedy() {
    if (this.domain === undefined) return `give the node the label ${this.topologyKey}`;
    return `run a pod with ${this.target} in ${this.topologyKey}=${this.domain}`;
  }

  private get target() {
    return [...new Set(this.terms.map(formatTarget))].join(' and ');
  }
}

export const podAffinity: Filter = {
  // When the last companion leaves, a pod that selects itself may be the first again.
  curedBy: ['node', 'pod-arrived', 'pod-left', 'namespace'],
  prepare(pod, cluster) {
    const terms = pod.demand.podTerms.filter(({ required, attracts }) => required && attracts);
    if (terms.length === 0) return undefined;
    // A companion counts only if it matches every term.
    const readings = terms.map((term) => tallySelected(term, cluster, terms));
    const selectsItself = terms.every((term) => newcomerSelects(term, pod, cluster.surroundings.namespaces));
    return {
      groupOf: groupByTallies(readings),
      refuse(node) {
        const isFirst = selectsItself && readings.every(({ tally }) => tally.total === 0);
        const unmet = readings.find(({ tally }) =>
          isFirst ? tally.countAt(node) === undefined : !tally.countAt(node),
        );
        return unmet && new NoCompanion(terms, unmet.term.topologyKey, unmet.tally.domainOf(node));
      },
    };
  },
};
