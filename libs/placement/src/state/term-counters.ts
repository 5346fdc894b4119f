import { newcomerSelects, selects, type PodTerm } from '../model/pod-terms.js';
import type { PodInfo } from '../model/pod.js';
import type { Cluster } from './cluster.js';
import type { DomainCounter } from './domain-counter.js';
import { clueTo } from './label-index.js';

export interface TermTally {
  readonly term: PodTerm;
  readonly tally: DomainCounter;
}

/** For a newcomer's term: counts the placed pods that every one of `selecting` selects. */
export function tallySelected(
  term: PodTerm,
  cluster: Cluster,
  selecting: readonly PodTerm[] = [term],
): TermTally {
  const { namespaces } = cluster.surroundings;
  const tally = cluster.tally(`selected by ${selecting.map(({ key }) => key).join()}`, {
    topologyKey: term.topologyKey,
    clue: clueTo(term.selector),
    counts: (pod) => selecting.every((one) => newcomerSelects(one, pod, namespaces)),
  });
  return { term, tally };
}

/** For each term of placed pods that selects the newcomer: counts the pods that have it. */
export function tallyHolders(
  newcomer: PodInfo,
  cluster: Cluster,
  wanted: (term: PodTerm) => boolean,
): TermTally[] {
  const terms = cluster.terms
    .maySelect(newcomer.labels)
    .filter((term) => wanted(term) && selects(term, newcomer, cluster.surroundings.namespaces));
  return terms.map((term) => ({
    term,
    tally: cluster.tally(`holding ${term.key}`, {
      topologyKey: term.topologyKey,
      clue: { marks: [term.key] },
      counts: (pod) => pod.demand.podTerms.some(({ key }) => key === term.key),
    }),
  }));
}
