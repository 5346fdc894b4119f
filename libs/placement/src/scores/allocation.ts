import { loadOf, type NodeState } from '../node.js';
import type { PodInfo } from '../pod.js';

/** The mean share of CPU and memory that would be left, from 0 to 100. */
export function leastAllocated({ demand }: PodInfo): (node: NodeState) => number {
  const { cpu, memory } = loadOf(demand.assumed);
  const left = (size: number, used: number) => (size > used ? Math.floor(((size - used) * 100) / size) : 0);
  return ({ size, load }) => {
    const resources = Math.sign(size.cpu) + Math.sign(size.memory);
    return (
      resources &&
      Math.floor((left(size.cpu, load.cpu + cpu) + left(size.memory, load.memory + memory)) / resources)
    );
  };
}
