import type { PreparedFilters } from '../filters/prepared-filters.js';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { DisruptionAllowance } from './budgets.js';
import { mayDisplace } from './may-displace.js';

/** Whom to evict from one node. */
export interface Victims {
  readonly node: NodeState;
  readonly pods: readonly PodInfo[];
  /** Compared in order; lower is better. */
  readonly cost: readonly number[];
}

export interface VictimRules {
  readonly allowance: DisruptionAllowance;
  /** How many pods the loss of this one stops: its whole gang, or itself. */
  readonly weightOf: (pod: PodInfo) => number;
  /** It is terminating, or an earlier eviction covers it: taking it costs nothing. */
  readonly isLeaving: (pod: PodInfo) => boolean;
  /** How often its eviction has been refused. */
  readonly refusalsOf: (pod: PodInfo) => number;
}

/** Makes every priority positive, so that one more victim always adds to the sum. */
const PRIORITY_OFFSET = 2 ** 31;

/** The least that must leave the node for the pod to fit, or nothing if no eviction would do. */
export function findVictims(
  taker: PodInfo,
  filters: PreparedFilters,
  node: NodeState,
  rules: VictimRules,
): Victims | undefined {
  const { allowance, weightOf, isLeaving, refusalsOf } = rules;
  if (!couldMakeRoom(taker, node) || !filters.refuse(node)?.evictionHelps) return undefined;
  const lower = [...node.pods.values()].filter((pod) => mayDisplace(taker, pod));

  // Pods that are leaving anyway are the last to be spared.
  lower.sort(
    (a, b) =>
      Number(isLeaving(a)) - Number(isLeaving(b)) ||
      refusalsOf(b) - refusalsOf(a) ||
      b.requirements.priority - a.requirements.priority ||
      weightOf(b) - weightOf(a) ||
      a.startedAt - b.startedAt ||
      // Two pods that have not started differ by NaN.
      0,
  );
  const guarded = allowance.violators(lower.filter((pod) => !isLeaving(pod)));
  const pods = spareWhoCan(filters, node, [...guarded, ...lower.filter((pod) => !guarded.has(pod))]);
  const lost = pods.filter((pod) => !isLeaving(pod));
  const violations = allowance.violators(lost).size;
  if (pods.length === 0 || (allowance.strict && violations > 0)) return undefined;
  const refusals = lost.reduce((sum, pod) => sum + refusalsOf(pod), 0);
  return { node, pods, cost: [violations, refusals, ...costOf(lost, weightOf)] };
}

/** Whether the pods that may be displaced request enough. It rules most nodes out far more cheaply than a trial. */
export function couldMakeRoom(taker: PodInfo, node: NodeState): boolean {
  const lower: PodInfo[] = [];
  for (const pod of node.pods.values()) if (mayDisplace(taker, pod)) lower.push(pod);
  for (const [resource, needs] of taker.requirements.requests) {
    let free = node.free.get(resource) ?? 0n;
    for (const { requirements } of lower) free += requirements.requests.get(resource) ?? 0n;
    if (free < needs) return false;
  }
  return lower.length > 0;
}

/** Takes all the pods off, then puts each back unless the newcomer would no longer fit. */
export function spareWhoCan(filters: PreparedFilters, node: NodeState, pods: readonly PodInfo[]): PodInfo[] {
  const { cluster } = filters;
  for (const pod of pods) cluster.suppose(pod, node, false);
  try {
    if (filters.refuse(node)) return [];
    return pods.filter((pod) => {
      cluster.suppose(pod, node, true);
      if (!filters.refuse(node)) return false;
      cluster.suppose(pod, node, false);
      return true;
    });
  } finally {
    for (const pod of pods) if (!node.pods.has(pod.uid)) cluster.suppose(pod, node, true);
  }
}

/** The highest priority lost, the sum of priorities, the number of pods, and how long the highest have run. */
function costOf(victims: readonly PodInfo[], weightOf: VictimRules['weightOf']): number[] {
  const top = Math.max(...victims.map(({ requirements }) => requirements.priority));
  const earliestStart = Math.min(
    ...victims.filter(({ requirements }) => requirements.priority === top).map(({ startedAt }) => startedAt),
  );
  let sum = 0;
  let count = 0;
  for (const members of Map.groupBy(victims, (pod) => pod.gang?.key ?? pod.uid).values()) {
    // A gang is lost once, however many of its members are evicted.
    const lost = Math.max(members.length, ...members.map(weightOf));
    sum += lost * (Math.max(...members.map(({ requirements }) => requirements.priority)) + PRIORITY_OFFSET);
    count += lost;
  }
  return [top, sum, count, -earliestStart];
}

export function compareVictims(a: Victims, b: Victims): number {
  const index = a.cost.findIndex((value, at) => value !== b.cost[at]);
  return index < 0 ? a.node.order - b.node.order : Math.sign((a.cost[index] ?? 0) - (b.cost[index] ?? 0));
}
