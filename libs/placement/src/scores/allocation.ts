import { loadOf } from '../node.js';
import type { Scorer } from '../score.js';

const shareLeft = (size: number, used: number) =>
  size > used ? Math.floor(((size - used) * 100) / size) : 0;
const shareUsed = (size: number, used: number) => size && Math.floor((Math.min(used, size) * 100) / size);

/** The mean share of CPU and memory that would be left or, to pack, that would be used. */
export const allocation: Scorer = {
  weight: 1,
  prepare({ demand }, _cluster, { profile }) {
    const { cpu, memory } = loadOf(demand.assumed);
    const share = profile === 'pack' ? shareUsed : shareLeft;
    return ({ size, load }) => {
      const resources = Math.sign(size.cpu) + Math.sign(size.memory);
      return (
        resources &&
        Math.floor((share(size.cpu, load.cpu + cpu) + share(size.memory, load.memory + memory)) / resources)
      );
    };
  },
};
