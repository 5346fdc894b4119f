import { labelOf } from '@tender/kube-model';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import type { Placed } from '../state/cluster.js';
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

  preempt(request: GangRequest, rules: PreemptionSearch): GangPreemption | undefined {
    if (!request.members.some((member) => this.preemptor.mayHelp(member))) return undefined;
    for (const domain of this.domainsFor(request)) {
      const planned = this.filters(request, rules, domain);
      // A later victim may be what an earlier member's affinity relied on, so the result is checked afresh.
      const checked =
        planned.placements.length >= request.needed && this.fitsWithout(planned.victims, request, planned);
      if (checked) return this.spare(checked, request);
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

  private filters(
    request: GangRequest,
    rules: PreemptionSearch,
    domain: readonly NodeState[] | undefined,
  ): GangPreemption {
    const { matcher } = this;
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
    let failures = 0;
    const find = (pod: PodInfo) => {
      const filters = domain && matcher.filtersFor(pod);
      const free = filters ? domain.find((node) => !filters.refuse(node)) : preferred.get(pod.uid);
      const placed = filters && !free ? undefined : matcher.choose(pod, free);
      if (placed || failures >= MAX_FAILED_SEARCHES) return placed;
      const found = this.preemptor.search(pod, search);
      if (!found) return void failures++;
      search.allowance.spend(found.pods.filter((victim) => !rules.isLeaving(victim)));
      for (const victim of found.pods) {
        victims.push({ pod: victim, node: found.node });
        broken.add(victim.gang?.key);
        matcher.cluster.unplace(victim.uid);
      }
      return matcher.choose(pod, found.node);
    };
    const order = { ...request, members: largestFirst(request.members) };
    return {
      ...matcher.withoutNominations(request.members, () => placeGreedily(order, matcher, find)),
      victims,
    };
  }

  /** A later victim may have made room for the earlier members too. */
  private spare(preemption: GangPreemption, request: GangRequest): GangPreemption {
    let best = preemption;
    for (const victim of preemption.victims.slice(0, MAX_SPARING_WORK / request.needed / MAX_DOMAINS_TRIED)) {
      best =
        this.fitsWithout(
          best.victims.filter((other) => other !== victim),
          request,
          best,
        ) ?? best;
    }
    return best;
  }

  private fitsWithout(
    victims: readonly Placed[],
    request: GangRequest,
    earlier: GangAttempt,
  ): GangPreemption | undefined {
    const { placements } = this.placer.placeWithout(
      victims.map(({ pod }) => pod),
      request,
      earlier,
    );
    return placements.length >= request.needed ? { placements, victims } : undefined;
  }
}
