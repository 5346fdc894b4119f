import { formatTarget, newcomerSelects, type PodTerm } from '../../model/pod-terms.js';
import { groupByCounters } from '../../state/node-groups.js';
import { countSelected } from '../../state/term-counters.js';
import type { Filter, Refusal } from '../filter.js';

export class AffinityUnmet implements Refusal {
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
    const terms = pod.requirements.podTerms.filter(({ required, attracts }) => required && attracts);
    if (terms.length === 0) return undefined;
    // A companion counts only if it matches every term.
    const readings = terms.map((term) => countSelected(term, cluster, terms));
    const selectsItself = terms.every((term) => newcomerSelects(term, pod, cluster.objects.namespaces));
    return {
      grouping: groupByCounters(readings),
      refuse(node) {
        const isFirst = selectsItself && readings.every(({ counter }) => counter.total === 0);
        const unmet = readings.find(({ counter }) =>
          isFirst ? counter.countAt(node) === undefined : !counter.countAt(node),
        );
        return unmet && new AffinityUnmet(terms, unmet.term.topologyKey, unmet.counter.domainOf(node));
      },
    };
  },
};
