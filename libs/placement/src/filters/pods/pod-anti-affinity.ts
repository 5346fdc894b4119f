import type { NodeState } from '../../model/node.js';
import { formatTarget, type PodTerm } from '../../model/pod-terms.js';
import type { PodName, Viewer } from '../../explain/viewer.js';
import { groupByCounters } from '../../state/domain-counter.js';
import { countHolders, countSelected, type TermCounter } from '../../state/term-counters.js';
import type { Check, Filter, Refusal } from '../filter.js';

export class AntiAffinityConflict implements Refusal {
  readonly evictionHelps = true;

  /** `whose` says which of the two pods has the term. `others` more such pods are in the domain. */
  constructor(
    readonly whose: 'own' | 'theirs',
    readonly term: PodTerm,
    readonly domain: string,
    readonly rival: PodName,
    readonly others: number,
  ) {}

  get summary() {
    return [
      this.whose === 'own'
        ? "node(s) didn't match pod anti-affinity rules"
        : "node(s) didn't satisfy existing pods anti-affinity rules",
    ];
  }

  detail(viewer: Viewer) {
    const target = formatTarget(this.term);
    const rivals = viewer.namesOf(this.rival, this.others);
    if (this.whose === 'own') return `the pod avoids ${target}, and ${this.where} has ${rivals}`;
    // The other pod's selector may hold labels that this pod does not have.
    return `the anti-affinity of ${rivals} keeps ${viewer.sees(this.rival) ? target : 'the pod'} out of ${this.where}`;
  }

  remedy(viewer: Viewer) {
    return `move ${viewer.namesOf(this.rival, this.others)} out of ${this.where}`;
  }

  private get where() {
    return `${this.term.topologyKey}=${this.domain}`;
  }
}

const repels = ({ required, attracts }: PodTerm) => required && !attracts;
const curedBy = ['node', 'pod-left', 'namespace'] as const;

export const podAntiAffinity: Filter = {
  curedBy,
  prepare: ({ requirements }, cluster) =>
    keepApart(
      'own',
      requirements.podTerms.filter(repels).map((term) => countSelected(term, cluster)),
    ),
};

/** The terms of placed pods bind a newcomer that has no rule of its own. */
export const existingAntiAffinity: Filter = {
  curedBy,
  prepare: (pod, cluster) => keepApart('theirs', countHolders(pod, cluster, repels)),
};

function keepApart(
  whose: AntiAffinityConflict['whose'],
  readings: readonly TermCounter[],
): Check | undefined {
  if (readings.length === 0) return undefined;
  return {
    groupOf: groupByCounters(readings),
    refuse(node: NodeState) {
      for (const { term, counter } of readings) {
        const rival = counter.exampleAt(node);
        if (rival)
          return new AntiAffinityConflict(
            whose,
            term,
            counter.domainOf(node) ?? '',
            rival,
            (counter.countAt(node) ?? 1) - 1,
          );
      }
      return undefined;
    },
  };
}
