import type { NodeState } from '../../model/node.js';
import { formatTarget, type PodTerm } from '../../model/pod-terms.js';
import type { PodInfo } from '../../model/pod.js';
import type { PodName, Viewer } from '../../explain/viewer.js';
import type { Cluster } from '../../state/cluster.js';
import type { DomainCounter } from '../../state/domain-counter.js';
import { groupByCounters } from '../../state/node-groups.js';
import { countHolders, countSelected, type TermCounter } from '../../state/term-counters.js';
import type { Check, Filter, Refusal } from '../filter.js';
import { keepsRoomFrom, RoomReserved } from '../reserved-room.js';

export class AntiAffinityConflict implements Refusal {
  readonly evictionHelps = true;

  /** `whose` says which of the two pods has the term. `others` more such pods are in the domain. */
  constructor(
    readonly whose: 'own' | 'theirs',
    readonly term: PodTerm,
    readonly domain: string,
    readonly rival: PodName,
    readonly others: number,
  ) {}

  get summary() {
    return [
      this.whose === 'own'
        ? "node(s) didn't match pod anti-affinity rules"
        : "node(s) didn't satisfy existing pods anti-affinity rules",
    ];
  }

  detail(viewer: Viewer) {
    const target = formatTarget(this.term);
    const rivals = viewer.namesOf(this.rival, this.others);
    if (this.whose === 'own') return `the pod avoids ${target}, and ${this.where} has ${rivals}`;
    // The other pod's selector may hold labels that this pod does not have.
    return `the anti-affinity of ${rivals} keeps ${viewer.sees(this.rival) ? target : 'the pod'} out of ${this.where}`;
  }

  remedy(viewer: Viewer) {
    return `move ${viewer.namesOf(this.rival, this.others)} out of ${this.where}`;
  }

  private get where() {
    return `${this.term.topologyKey}=${this.domain}`;
  }
}

const repels = ({ required, attracts }: PodTerm) => required && !attracts;
const curedBy = ['node', 'pod-left', 'namespace'] as const;

export const podAntiAffinity: Filter = {
  curedBy,
  prepare(pod, cluster) {
    const readings = pod.requirements.podTerms.filter(repels).map((term) => countSelected(term, cluster));
    return keepApart('own', readings, pod, cluster);
  },
};

/** The terms of placed pods bind a newcomer that has no rule of its own. */
export const existingAntiAffinity: Filter = {
  curedBy,
  prepare: (pod, cluster) => keepApart('theirs', countHolders(pod, cluster, repels), pod, cluster),
};

function keepApart(
  whose: AntiAffinityConflict['whose'],
  readings: readonly TermCounter[],
  pod: PodInfo,
  cluster: Cluster,
): Check | undefined {
  if (readings.length === 0) return undefined;
  const checks = readings.map(({ term, counter }) => ({
    term,
    counter,
    nomineeAt: nomineesOf(counter, pod, cluster),
  }));
  return {
    grouping: groupByCounters(readings),
    refuse(node: NodeState) {
      for (const { term, counter, nomineeAt } of checks) {
        const placed = counter.exampleAt(node);
        const rival = placed ?? nomineeAt(node);
        if (!rival) continue;
        const others = (counter.countAt(node) || 1) - 1;
        const conflict = new AntiAffinityConflict(whose, term, counter.domainOf(node) ?? '', rival, others);
        return placed ? conflict : new RoomReserved(conflict, [rival]);
      }
      return undefined;
    },
  };
}

/**
 * Finds a preemptor that the counter will count in a node's domain. Other rules see a nominee only on its own node,
 * so its victim's replacement would take another node of the zone, and be evicted again.
 */
function nomineesOf(
  counter: DomainCounter,
  pod: PodInfo,
  cluster: Cluster,
): (node: NodeState) => PodInfo | undefined {
  let known: { stamp: number; byDomain: Map<string | undefined, PodInfo> } | undefined;
  return (node) => {
    if (counter.perNode) return undefined;
    if (known?.stamp !== cluster.stamp) {
      known = { stamp: cluster.stamp, byDomain: new Map() };
      for (const { pod: nominee, node: kept } of cluster.nominations)
        if (
          !nominee.nominatedAs &&
          !cluster.placementOf(nominee.uid) &&
          counter.counts(nominee) &&
          keepsRoomFrom(nominee, pod)
        )
          known.byDomain.set(counter.domainOf(kept), nominee);
      known.byDomain.delete(undefined);
    }
    return known.byDomain.get(counter.domainOf(node));
  };
}
