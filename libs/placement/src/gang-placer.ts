import type { Cluster, Placed } from './cluster.js';
import { Matcher } from './matcher.js';
import { loadOf, type NodeState } from './node.js';
import type { PodInfo } from './pod.js';
import type { PreemptionSearch, Preemptor } from './preemptor.js';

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

type Preferences = ReadonlyMap<string, NodeState | undefined>;

/** How many topology domains are tried for a gang whose members must stay together. */
const MAX_DOMAINS_TRIED = 16;

/** Places gangs on trial. Packing is hard in general, so it tries a few greedy ways. It changes nothing. */
export class GangPlacer {
  private readonly cluster: Cluster;
  private readonly packer: Matcher;

  constructor(
    private readonly matcher: Matcher,
    private readonly preemptor: Preemptor,
  ) {
    this.cluster = matcher.cluster;
    this.packer = new Matcher(matcher.cluster, { ...matcher.policy, profile: 'pack' });
  }

  /** The first attempt that succeeds, or else the one that came closest. */
  place(request: GangRequest, preferred: Preferences = this.nominations(request)): GangAttempt {
    return this.matcher.withoutRoomKeptFor(request.members, () => {
      let best: GangAttempt | undefined;
      for (const attempt of this.attempts(request, preferred)) {
        if (!best || attempt.placements.length > best.placements.length) best = attempt;
        if (best.placements.length >= request.needed) break;
      }
      return best ?? { placements: [] };
    });
  }

  /** The same once these pods have gone, keeping to an earlier attempt's nodes where it can. */
  placeWithout(gone: readonly PodInfo[], request: GangRequest, earlier: GangAttempt): GangAttempt {
    return this.cluster.onTrial(() => {
      for (const { uid } of gone) this.cluster.unplace(uid);
      return this.place(request, new Map(earlier.placements.map(({ pod, node }) => [pod.uid, node])));
    });
  }

  /** Why the stuck member fits nowhere once the others have their room. */
  summarize({ members }: GangRequest, attempt: GangAttempt): string {
    return this.supposing(members, attempt, () =>
      attempt.stuck ? this.matcher.summarize(attempt.stuck) : '',
    );
  }

  /** Runs `judge` on trial, with the attempt's members in their places. */
  supposing<T>(members: readonly PodInfo[], { placements }: GangAttempt, judge: () => T): T {
    return this.matcher.withoutRoomKeptFor(members, () => {
      for (const placed of placements) this.put(placed);
      return judge();
    });
  }

  /** Evictions after which the whole gang fits, and where it then goes. Nothing if there are none such. */
  preempt(
    request: GangRequest,
    rules: PreemptionSearch,
  ): { placements: readonly Placed[]; victims: Placed[] } | undefined {
    const { members, needed } = request;
    if (!members.some((member) => this.preemptor.mayHelp(member))) return undefined;
    const victims: Placed[] = [];
    const makeRoom = (pod: PodInfo) => {
      const found = this.preemptor.search(pod, { ...rules, sharedBy: needed });
      if (!found) return undefined;
      rules.allowance.spend(found.pods);
      for (const victim of found.pods) {
        victims.push({ pod: victim, node: found.node });
        this.cluster.unplace(victim.uid);
      }
      return this.matcher.choose(pod, found.node);
    };
    const nominations = this.nominations(request);
    const planned = this.matcher.withoutRoomKeptFor(members, () =>
      this.greedily(largestFirst(members), needed, this.matcher, nominations, makeRoom),
    );
    if (planned.placements.length < needed) return undefined;
    // A later victim may be what an earlier member's affinity relied on, so the result is checked afresh.
    const { placements } = this.placeWithout(
      victims.map(({ pod }) => pod),
      request,
      planned,
    );
    return placements.length >= needed ? { placements, victims } : undefined;
  }

  private *attempts({ members, needed }: GangRequest, preferred: Preferences): Generator<GangAttempt> {
    const order = largestFirst(members);
    const attempt = (pods: readonly PodInfo[], matcher: Matcher, preferences: Preferences = new Map()) =>
      this.cluster.onTrial(() => this.greedily(pods, needed, matcher, preferences));
    const first = attempt(order, this.matcher, preferred);
    yield first;
    const [leader] = order;
    if (!leader || first.placements.length === 0) return;
    const mixed = order.some(({ demand }) => demand !== leader.demand);
    if (mixed) {
      yield attempt(order, this.packer);
      // Members with the fewest nodes to choose from need not be the largest.
      if (first.stuck)
        yield attempt(
          order.toSorted(
            (a, b) => Number(b.demand === first.stuck?.demand) - Number(a.demand === first.stuck?.demand),
          ),
          this.packer,
        );
      if (needed < order.length) yield attempt(order.toReversed(), this.packer);
    }
    if (!order.some(({ demand }) => demand.podTerms.some(({ required, attracts }) => required && attracts)))
      return;
    // The first member decides the domain for all, and the best node may be in a domain that is too small.
    const anchor = first.placements[0]?.pod ?? leader;
    for (const node of this.matcher.leaders(anchor).slice(0, MAX_DOMAINS_TRIED))
      yield attempt(order, this.matcher, new Map([[anchor.uid, node]]));
  }

  /** Must run on trial. Members that do not fit are tried again while others do, since they may need them. */
  private greedily(
    members: readonly PodInfo[],
    needed: number,
    matcher: Matcher,
    preferred: Preferences,
    makeRoom?: (pod: PodInfo) => Placed | undefined,
  ): GangAttempt {
    const placements: Placed[] = [];
    let left = members;
    for (let before = -1; placements.length > before && placements.length < needed;) {
      before = placements.length;
      const hopeless = new Set<string>();
      left = left.filter((pod) => {
        if (placements.length >= needed || hopeless.has(matcher.classOf(pod))) return true;
        const placed = matcher.choose(pod, preferred.get(pod.uid)) ?? makeRoom?.(pod);
        if (placed) placements.push(this.put(placed));
        else hopeless.add(matcher.classOf(pod));
        return !placed;
      });
    }
    return { placements, stuck: left[0] };
  }

  private put(placed: Placed): Placed {
    this.cluster.place(placed.pod, placed.node.info.name, placed.volumes);
    return placed;
  }

  private nominations({ members }: GangRequest): Preferences {
    return new Map(members.map(({ uid }) => [uid, this.cluster.nominationOf(uid)?.node]));
  }
}

/** Members that need devices or other special resources go first, then those that need most CPU and memory. */
function largestFirst(members: readonly PodInfo[]): PodInfo[] {
  return members.toSorted(({ demand: a }, { demand: b }) => {
    const [x, y] = [loadOf(a.requests), loadOf(b.requests)];
    return b.requests.size - a.requests.size || y.cpu - x.cpu || y.memory - x.memory;
  });
}
