import { loadOf, type NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import type { Placed } from '../state/cluster.js';
import type { Steps } from '../state/transaction.js';

/** Pending members, of which `needed` must be placed together. The rest follow one by one. */
export interface GangRequest {
  readonly members: readonly PodInfo[];
  readonly needed: number;
}

export interface GangAttempt {
  /** In the order in which they must be placed. Fewer than needed means failure. */
  readonly placements: readonly Placed[];
  /** A member that did not fit. */
  readonly stuck?: PodInfo;
}

/** By UID: the node to try first. */
export type Preferences = ReadonlyMap<string, NodeState | undefined>;

/** How many topology domains are tried for a gang whose members must stay together. */
export const MAX_DOMAINS_TRIED = 16;

/** Must run on trial. Members that do not fit are tried again while others do, since they may need them. */
export function* placeGreedily(
  { members, needed }: GangRequest,
  matcher: Matcher,
  choose: (pod: PodInfo) => Placed | undefined,
  makeRoom?: (pod: PodInfo) => Steps<Placed | undefined>,
): Steps<GangAttempt> {
  const placements: Placed[] = [];
  let left = members;
  for (let before = -1; placements.length > before && placements.length < needed;) {
    before = placements.length;
    const refusedClasses = new Set<string>();
    const unplaced: PodInfo[] = [];
    for (const pod of left) {
      const worthTrying = placements.length < needed && !refusedClasses.has(matcher.classOf(pod));
      const placed = worthTrying ? (choose(pod) ?? (makeRoom && (yield* makeRoom(pod)))) : undefined;
      if (placed) {
        placements.push(placed);
        matcher.cluster.place(placed.pod, placed.node.info.name, placed.volumes);
      } else {
        unplaced.push(pod);
        if (worthTrying) refusedClasses.add(matcher.classOf(pod));
      }
      if (worthTrying) yield;
    }
    left = unplaced;
  }
  return { placements, stuck: left[0] };
}

/** Members that need devices or other special resources go first, then those that need most CPU and memory. */
export function largestFirst(members: readonly PodInfo[]): PodInfo[] {
  return members.toSorted(({ requirements: a }, { requirements: b }) => {
    const [x, y] = [loadOf(a.requests), loadOf(b.requests)];
    return b.requests.size - a.requests.size || y.cpu - x.cpu || y.memory - x.memory;
  });
}

/** The topology key of a required affinity among the members, which makes the first one's domain that of all. */
export function sharedTopologyOf(members: readonly PodInfo[]): string | undefined {
  return members
    .values()
    .flatMap(({ requirements }) => requirements.podTerms)
    .find(({ required, attracts }) => required && attracts)?.topologyKey;
}
