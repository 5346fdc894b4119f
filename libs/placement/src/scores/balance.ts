import { loadOf } from '../node.js';
import type { Scorer } from '../score.js';

/** Prefers nodes whose CPU and memory would be equally full. An empty node always is, so packing leaves it out. */
export const balance: Scorer = {
  weight: 1,
  prepare({ demand }, _cluster, { profile }) {
    const { cpu, memory } = loadOf(demand.requests);
    if (profile === 'pack' || cpu + memory === 0) return undefined;
    return ({ size, used }) => {
      if (size.cpu === 0 || size.memory === 0) return 100;
      const gap =
        Math.min((used.cpu + cpu) / size.cpu, 1) - Math.min((used.memory + memory) / size.memory, 1);
      return Math.floor((1 - Math.abs(gap / 2)) * 100);
    };
  },
};
