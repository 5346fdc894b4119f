import { oneOfEachKind, type PodInfo } from '../model/pod.js';
import { Matcher } from '../search/matcher.js';
import type { Cluster } from '../state/cluster.js';
import type { Steps } from '../state/transaction.js';
import {
  largestFirst,
  MAX_DOMAINS_TRIED,
  placeGreedily,
  sharedTopologyOf,
  type GangAttempt,
  type GangRequest,
  type Preferences,
} from './greedy.js';

/** One greedy way to place a gang. */
interface Strategy {
  readonly order: readonly PodInfo[];
  readonly matcher: Matcher;
  readonly preferences?: Preferences;
}

/** Places gangs on trial. Packing is hard in general, so it tries a few greedy ways. It changes nothing. */
export class GangPlacer {
  private readonly cluster: Cluster;
  private readonly packer: Matcher;

  constructor(private readonly matcher: Matcher) {
    this.cluster = matcher.cluster;
    this.packer = new Matcher(matcher.cluster, { ...matcher.policy, profile: 'pack' });
  }

  /** The first attempt that succeeds, or else the one that came closest. */
  place(request: GangRequest, preferred: Preferences = this.nominations(request)): Steps<GangAttempt> {
    return this.matcher.withoutNominationsInSteps(request.members, () =>
      this.bestAttempt(request, preferred),
    );
  }

  /** The same once these pods have gone, keeping to an earlier attempt's nodes where it can. */
  placeWithout(gone: readonly PodInfo[], request: GangRequest, earlier: GangAttempt): Steps<GangAttempt> {
    return this.cluster.log.trialInSteps(() => {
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
    return this.matcher.withoutNominations(members, () => {
      for (const { pod, node, volumes } of placements) this.cluster.place(pod, node.info.name, volumes);
      return judge();
    });
  }

  nominations({ members }: GangRequest): Preferences {
    return new Map(members.map(({ uid }) => [uid, this.cluster.nominationOf(uid)?.node]));
  }

  private *bestAttempt({ members, needed }: GangRequest, preferred: Preferences): Steps<GangAttempt> {
    const attempt = ({ order, matcher, preferences }: Strategy) =>
      this.cluster.log.trialInSteps(() =>
        placeGreedily({ members: order, needed }, matcher, (pod) =>
          matcher.choose(pod, preferences?.get(pod.uid)),
        ),
      );
    const order = largestFirst(members);
    let best = yield* attempt({ order, matcher: this.matcher, preferences: preferred });
    if (best.placements.length >= needed) return best;
    for (const strategy of this.fallbacks({ members: order, needed }, best)) {
      const next = yield* attempt(strategy);
      if (next.placements.length > best.placements.length) best = next;
      if (best.placements.length >= needed) break;
    }
    return best;
  }

  private *fallbacks({ members: order, needed }: GangRequest, first: GangAttempt): Generator<Strategy> {
    const anchor = first.placements[0]?.pod;
    if (!anchor) return;
    if (oneOfEachKind(order).length > 1) {
      const matcher = this.packer;
      yield { order, matcher };
      // Members with the fewest nodes to choose from need not be the largest.
      const likeStuck = ({ requirements }: PodInfo) => Number(requirements === first.stuck?.requirements);
      yield { order: order.toSorted((a, b) => likeStuck(b) - likeStuck(a)), matcher };
      if (needed < order.length) yield { order: order.toReversed(), matcher };
    }
    if (sharedTopologyOf(order) === undefined) return;
    // The best node may be in a domain that is too small.
    for (const node of this.matcher.leaders(anchor).slice(0, MAX_DOMAINS_TRIED))
      yield { order, matcher: this.matcher, preferences: new Map([[anchor.uid, node]]) };
  }
}
