import { groupByTallies } from '../state/domain-counter.js';
import { tallyHolders, tallySelected } from '../state/term-counters.js';
import { rangeOf, type Scorer } from './score.js';

/** Soft inter-pod terms in both directions, and the required affinity of placed pods. */
export const preferredPods: Scorer = {
  weight: 2,
  prepare(pod, cluster) {
    const readings = [
      ...pod.demand.podTerms.filter(({ required }) => !required).map((term) => tallySelected(term, cluster)),
      ...tallyHolders(pod, cluster, ({ required, attracts }) => attracts || !required),
    ];
    if (readings.length === 0) return undefined;
    return {
      groupOf: groupByTallies(readings),
      score(candidates) {
        const sums = candidates.map(({ node }) =>
          readings.reduce((sum, { term, tally }) => sum + term.weight * (tally.countAt(node) ?? 0), 0),
        );
        const { min, max } = rangeOf(sums);
        return sums.map((sum) => (max > min ? Math.floor(100 * ((sum - min) / (max - min))) : 0));
      },
    };
  },
};
