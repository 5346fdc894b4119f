import type { NodeState } from '../model/node.js';
import { oneOfEachKind, type PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import type { Placed } from '../state/cluster.js';
import type { Steps } from '../state/transaction.js';
import type { GangPlacer } from './gang-placer.js';
import type { GangRequest } from './greedy.js';

/** An emptied node takes at least one member unless spread or affinity objects, so a few for each are plenty. */
const NODES_A_MEMBER = 4;
const MIN_NODES = 256;

/** Where a gang will fit once enough pods have ended, or nothing if it could never fit. */
export function* forecastGang(
  request: GangRequest,
  placer: GangPlacer,
  matcher: Matcher,
): Steps<readonly Placed[] | undefined> {
  const today = yield* placer.place(request);
  const leaving = (yield* nodesToEmpty(request, matcher)).slice(
    0,
    Math.max(MIN_NODES, NODES_A_MEMBER * request.needed),
  );
  for (let count = 1; ; count *= 2) {
    const { placements } = yield* placer.placeWithout(leaving.slice(0, count).flat(), request, today);
    if (placements.length >= request.needed) return placements;
    if (count >= leaving.length) return undefined;
  }
}

/** For each node that could take a member, the pods that may leave it. Those likely to empty soon come first. */
function* nodesToEmpty({ members }: GangRequest, matcher: Matcher): Steps<PodInfo[][]> {
  const usable = new Set<NodeState>();
  for (const member of oneOfEachKind(members)) {
    const filters = matcher.filtersFor(member);
    for (const node of matcher.cluster.nodes.values())
      if (filters.refuseLocally(node)?.evictionHelps !== false) usable.add(node);
    yield;
  }
  const gang = members[0]?.gang?.key;
  return Array.from(usable, ({ pods: all, used, size }) => {
    const pods = [...all.values()].filter((pod) => pod.life !== 'daemon' && pod.gang?.key !== gang);
    const services = pods.filter((pod) => pod.life === 'service' && !pod.terminating).length;
    return { pods, services, load: used.cpu / (size.cpu || 1) + used.memory / (size.memory || 1) };
  })
    .filter(({ pods }) => pods.length > 0)
    .sort((a, b) => a.services - b.services || a.load - b.load)
    .map(({ pods }) => pods);
}
