import { oneOfEachKind, type PodInfo } from '../model/pod.js';
import { Matcher } from '../search/matcher.js';
import type { Cluster } from '../state/cluster.js';
import {
  largestFirst,
  MAX_DOMAINS_TRIED,
  placeGreedily,
  sharedTopologyOf,
  type GangAttempt,
  type GangRequest,
  type Preferences,
} from './greedy.js';

/** Places gangs on trial. Packing is hard in general, so it tries a few greedy ways. It changes nothing. */
export class GangPlacer {
  private readonly cluster: Cluster;
  private readonly packer: Matcher;

  constructor(private readonly matcher: Matcher) {
    this.cluster = matcher.cluster;
    this.packer = new Matcher(matcher.cluster, { ...matcher.policy, profile: 'pack' });
  }

  /** The first attempt that succeeds, or else the one that came closest. */
  place(request: GangRequest, preferred: Preferences = this.nominations(request)): GangAttempt {
    return this.matcher.withoutNominations(request.members, () => {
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
    return this.matcher.withoutNominations(members, () => {
      for (const { pod, node, volumes } of placements) this.cluster.place(pod, node.info.name, volumes);
      return judge();
    });
  }

  nominations({ members }: GangRequest): Preferences {
    return new Map(members.map(({ uid }) => [uid, this.cluster.nominationOf(uid)?.node]));
  }

  private *attempts({ members, needed }: GangRequest, preferred: Preferences): Generator<GangAttempt> {
    const order = largestFirst(members);
    const attempt = (pods: readonly PodInfo[], matcher: Matcher, preferences: Preferences = new Map()) =>
      this.cluster.onTrial(() =>
        placeGreedily({ members: pods, needed }, matcher, (pod) =>
          matcher.choose(pod, preferences.get(pod.uid)),
        ),
      );
    const first = attempt(order, this.matcher, preferred);
    yield first;
    const anchor = first.placements[0]?.pod;
    if (!anchor) return;
    if (oneOfEachKind(order).length > 1) {
      yield attempt(order, this.packer);
      // Members with the fewest nodes to choose from need not be the largest.
      const likeStuck = ({ requirements }: PodInfo) => Number(requirements === first.stuck?.requirements);
      yield attempt(
        order.toSorted((a, b) => likeStuck(b) - likeStuck(a)),
        this.packer,
      );
      if (needed < order.length) yield attempt(order.toReversed(), this.packer);
    }
    if (sharedTopologyOf(order) === undefined) return;
    // The best node may be in a domain that is too small.
    for (const node of this.matcher.leaders(anchor).slice(0, MAX_DOMAINS_TRIED))
      yield attempt(order, this.matcher, new Map([[anchor.uid, node]]));
  }
}
