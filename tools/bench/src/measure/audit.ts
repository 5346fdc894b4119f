import { NODE_CAPACITY } from '../objects.js';
import type { Resources } from '../workloads.js';

export interface Placement extends Resources {
  readonly node: string | undefined;
}

/** It adds up the workload's own numbers, and so shares no arithmetic with the scheduler that it checks. */
export function audit(placements: readonly Placement[]) {
  const byNode = Map.groupBy(placements, ({ node }) => node);
  const unboundPods = byNode.get(undefined)?.length ?? 0;
  byNode.delete(undefined);
  return { unboundPods, overcommittedNodes: [...byNode.values()].filter(overfills).length };
}

function overfills(pods: readonly Resources[]): boolean {
  const exceeds = (resource: keyof Resources) =>
    pods.reduce((sum, pod) => sum + pod[resource], 0) > NODE_CAPACITY[resource];
  return pods.length > NODE_CAPACITY.pods || exceeds('milliCpu') || exceeds('memoryMiB');
}
