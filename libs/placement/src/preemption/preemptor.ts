import { hash } from 'node:crypto';
import type { PreparedFilters } from '../filters/prepared-filters.js';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import { compareVictims, findVictims, type VictimRules, type Victims } from './victims.js';

const MIN_CANDIDATES = 100;

export interface PreemptionSearch extends VictimRules {
  /** Nodes where evictions are under way, which may make room for this pod too. They are tried first. */
  readonly emptying: readonly NodeState[];
  /** Names the evictions that the allowance is charged with. They can lapse with no change to the cluster. */
  readonly charges: string;
  /** How many members of a gang share the time for this search. */
  readonly sharedBy?: number;
  /** By default, all nodes. */
  readonly among?: readonly NodeState[];
}

/** Chooses the node whose victims cost least. */
export class Preemptor {
  /** Spares the rest of a class the search that one of them has just lost. */
  private readonly failedAt = new WeakMap<PreparedFilters, string>();
  private all = { generation: -1, nodes: [] as NodeState[] };

  constructor(private readonly matcher: Matcher) {}

  /** A quick test that rules most pods out. */
  mayHelp({ requirements }: PodInfo): boolean {
    return (
      requirements.mayPreempt &&
      this.matcher.cluster.priorities.keys().some((priority) => priority < requirements.priority)
    );
  }

  /** As kube-scheduler does, it stops once it has a tenth of the nodes (at least 100) and one that breaks no budget. */
  search(pod: PodInfo, search: PreemptionSearch): Victims | undefined {
    if (!this.mayHelp(pod)) return undefined;
    const { cluster } = this.matcher;
    const { sharedBy = 1, ownGang, charges, among } = search;
    const enough = Math.max(MIN_CANDIDATES, cluster.nodes.size / 10) / Math.max(1, sharedBy / 10);
    return this.matcher.withoutNominations([pod], () => {
      const filters = this.matcher.filtersFor(pod);
      const state = `${cluster.stamp} ${ownGang} ${charges}`;
      if (filters.blocked || this.failedAt.get(filters) === state) return undefined;
      let best: Victims | undefined;
      let found = 0;
      for (const node of this.order(pod, search)) {
        const victims = findVictims(filters, node, search);
        if (!victims) continue;
        if (!best || compareVictims(victims, best) < 0) best = victims;
        if (++found >= enough && best.cost[0] === 0) break;
      }
      if (!best && !among) this.failedAt.set(filters, state);
      return best;
    });
  }

  /** The start follows from the pod, so samples vary between pods, and `tender why` sees the one that is used. */
  private *order({ uid }: PodInfo, { among, emptying }: PreemptionSearch): Generator<NodeState> {
    const { generation, nodes: byName } = this.matcher.cluster;
    if (this.all.generation !== generation) this.all = { generation, nodes: [...byName.values()] };
    const nodes = among ?? this.all.nodes;
    const start = hash('sha1', uid, 'buffer').readUInt32BE() % nodes.length;
    if (!among) yield* emptying;
    for (let step = 0; step < nodes.length; step++) {
      const node = nodes[(start + step) % nodes.length];
      if (node) yield node;
    }
  }
}
