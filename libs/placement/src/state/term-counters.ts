import { newcomerSelects, selects, type PodTerm } from '../model/pod-terms.js';
import type { PodInfo } from '../model/pod.js';
import type { Cluster } from './cluster.js';
import type { DomainCounter } from './domain-counter.js';
import { hintsFor } from './label-index.js';

export interface TermCounter {
  readonly term: PodTerm;
  readonly counter: DomainCounter;
}

/** For a newcomer's term: counts the placed pods that every one of `selecting` selects. */
export function countSelected(
  term: PodTerm,
  cluster: Cluster,
  selecting: readonly PodTerm[] = [term],
): TermCounter {
  const { namespaces } = cluster.objects;
  const counter = cluster.counter(`selected by ${selecting.map(({ key }) => key).join()}`, {
    topologyKey: term.topologyKey,
    hints: hintsFor(term.selector, term.namespaceSelector ? undefined : term.namespaces),
    counts: (pod) => selecting.every((one) => newcomerSelects(one, pod, namespaces)),
  });
  return { term, counter };
}

/** The terms of placed and nominated pods that select the newcomer, oldest first. */
export const termsSelecting = (newcomer: PodInfo, { terms, objects }: Cluster): PodTerm[] =>
  terms.maySelect(newcomer.labels, (term) => selects(term, newcomer, objects.namespaces));

/** For each term of placed pods that selects the newcomer: counts the pods that have it. */
export function countHolders(
  newcomer: PodInfo,
  cluster: Cluster,
  wanted: (term: PodTerm) => boolean,
): TermCounter[] {
  const terms = termsSelecting(newcomer, cluster).filter(wanted);
  return terms.map((term) => ({
    term,
    counter: cluster.counter(`holding ${term.key}`, {
      topologyKey: term.topologyKey,
      hints: [{ tags: [term.key] }],
      counts: (pod) => pod.requirements.podTerms.some(({ key }) => key === term.key),
    }),
  }));
}
