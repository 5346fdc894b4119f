import { groupByCounters } from '../state/node-groups.js';
import { countHolders, countSelected } from '../state/term-counters.js';
import { rangeOf, type Scorer } from './score.js';

/** Soft inter-pod terms in both directions, and the required affinity of placed pods. */
export const preferredPods: Scorer = {
  weight: 2,
  prepare(pod, cluster) {
    const readings = [
      ...pod.requirements.podTerms
        .filter(({ required }) => !required)
        .map((term) => countSelected(term, cluster)),
      ...countHolders(pod, cluster, ({ required, attracts }) => attracts || !required),
    ];
    if (readings.length === 0) return undefined;
    return {
      grouping: groupByCounters(readings),
      score(candidates) {
        const sums = candidates.map(({ node }) =>
          readings.reduce((sum, { term, counter }) => sum + term.weight * (counter.countAt(node) ?? 0), 0),
        );
        const { min, max } = rangeOf(sums);
        return sums.map((sum) => (max > min ? Math.floor(100 * ((sum - min) / (max - min))) : 0));
      },
    };
  },
};
