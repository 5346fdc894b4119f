import { labelOf } from '@tender/kube-model';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import type { Placed } from '../state/cluster.js';
import type { Steps } from '../state/transaction.js';
import type { GangPlacer } from '../topology/gang-placer.js';
import {
  largestFirst,
  MAX_DOMAINS_TRIED,
  placeGreedily,
  sharedTopologyOf,
  type GangAttempt,
  type GangRequest,
} from '../topology/greedy.js';
import type { PreemptionSearch, Preemptor } from './preemptor.js';

export interface GangPreemption extends GangAttempt {
  readonly victims: readonly Placed[];
}

/** Each failed search reads every node, and members with volumes of their own do not share one. */
const MAX_FAILED_SEARCHES = 4;
/** Trying to spare a victim places the whole gang again. This bounds victims times members. */
const MAX_SPARING_WORK = 20_000;

/** Finds evictions after which a whole gang fits. It changes nothing. */
export class GangPreemptor {
  constructor(
    private readonly matcher: Matcher,
    private readonly preemptor: Preemptor,
    private readonly placer: GangPlacer,
  ) {}

  *preempt(request: GangRequest, rules: PreemptionSearch): Steps<GangPreemption | undefined> {
    if (!request.members.some((member) => this.preemptor.mayHelp(member))) return undefined;
    for (const domain of this.domainsFor(request)) {
      const planned = yield* this.planEvictions(request, rules, domain);
      if (planned.placements.length < request.needed) continue;
      // A later victim may be what an earlier member's affinity relied on, so the result is checked afresh.
      const checked = yield* this.fitsWithout(planned.victims, request, planned);
      if (checked) return yield* this.spare(checked, request);
    }
    return undefined;
  }

  /** First wherever the scores lead, and then, if the members must share a domain, in one after another. */
  private *domainsFor({ members }: GangRequest): Generator<NodeState[] | undefined> {
    yield undefined;
    const key = sharedTopologyOf(members);
    if (key === undefined) return;
    const domains = Map.groupBy(this.matcher.cluster.nodes.values(), ({ info }) => labelOf(info.labels, key));
    domains.delete(undefined);
    yield* [...domains.values()].sort((a, b) => b.length - a.length).slice(0, MAX_DOMAINS_TRIED);
  }

  private *planEvictions(
    request: GangRequest,
    rules: PreemptionSearch,
    domain: readonly NodeState[] | undefined,
  ): Steps<GangPreemption> {
    const { matcher, preemptor } = this;
    const preferred = this.placer.nominations(request);
    const victims: Placed[] = [];
    const broken = new Set<string | undefined>();
    const search: PreemptionSearch = {
      ...rules,
      allowance: rules.allowance.copy(),
      weightOf: (pod) => (pod.gang && broken.has(pod.gang.key) ? 1 : rules.weightOf(pod)),
      sharedBy: request.needed,
      among: domain,
    };
    const choose = (pod: PodInfo) => {
      if (!domain) return matcher.choose(pod, preferred.get(pod.uid));
      const filters = matcher.filtersFor(pod);
      const free = domain.find((node) => !filters.refuse(node));
      return free && matcher.choose(pod, free);
    };
    let failures = 0;
    function* makeRoom(pod: PodInfo): Steps<Placed | undefined> {
      const found = failures < MAX_FAILED_SEARCHES ? yield* preemptor.search(pod, search) : undefined;
      if (!found) return void failures++;
      search.allowance.spend(found.pods.filter((victim) => !rules.isLeaving(victim)));
      for (const victim of found.pods) {
        victims.push({ pod: victim, node: found.node });
        broken.add(victim.gang?.key);
        matcher.cluster.unplace(victim.uid);
      }
      return matcher.choose(pod, found.node);
    }
    const order = { ...request, members: largestFirst(request.members) };
    const attempt = yield* matcher.withoutNominationsInSteps(request.members, () =>
      placeGreedily(order, matcher, choose, makeRoom),
    );
    return { ...attempt, victims };
  }

  /** A later victim may have made room for the earlier members too. */
  private *spare(preemption: GangPreemption, request: GangRequest): Steps<GangPreemption> {
    let best = preemption;
    for (const victim of preemption.victims.slice(0, MAX_SPARING_WORK / request.needed / MAX_DOMAINS_TRIED)) {
      const others = best.victims.filter((other) => other !== victim);
      best = (yield* this.fitsWithout(others, request, best)) ?? best;
    }
    return best;
  }

  private *fitsWithout(
    victims: readonly Placed[],
    request: GangRequest,
    earlier: GangAttempt,
  ): Steps<GangPreemption | undefined> {
    const gone = victims.map(({ pod }) => pod);
    const { placements } = yield* this.placer.placeWithout(gone, request, earlier);
    return placements.length >= request.needed ? { placements, victims } : undefined;
  }
}
