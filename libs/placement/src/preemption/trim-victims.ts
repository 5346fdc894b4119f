import type { Matcher } from '../search/matcher.js';
import type { GangPreemption } from './gang-preemptor.js';
import { spareWhoCan } from './victims.js';

/**
 * Moves pods of an earlier plan to room that has freed since, and drops the victims that are then not needed. It must
 * run on trial. Each node is judged by one of its pods, so the caller must check the result as a whole.
 */
export function trimVictims(plan: GangPreemption, matcher: Matcher): GangPreemption {
  const { cluster } = matcher;
  // With the victims still there, their nodes are overfull, and no pod can move into room that another counts on.
  for (const { pod, node } of plan.placements) cluster.place(pod, node.info.name);
  const placements = plan.placements.map((planned) => {
    cluster.unplace(planned.pod.uid);
    const placed = matcher.choose(planned.pod, planned.node) ?? planned;
    cluster.place(placed.pod, placed.node.info.name, placed.volumes);
    return placed;
  });

  const takers = new Map(placements.map((placed) => [placed.node, placed]));
  const victims = [...Map.groupBy(plan.victims, ({ node }) => node)].flatMap(([node, onNode]) => {
    const taker = takers.get(node);
    if (!taker) return [];
    cluster.unplace(taker.pod.uid);
    const candidates = onNode.map(({ pod }) => pod);
    const needed = spareWhoCan(matcher.filtersFor(taker.pod), node, candidates);
    cluster.place(taker.pod, node.info.name, taker.volumes);
    return needed.map((pod) => ({ pod, node }));
  });
  return { placements, victims };
}
