import { hash } from 'node:crypto';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import type { Steps } from '../state/transaction.js';
import { compareVictims, findVictims, type VictimRules, type Victims } from './victims.js';

const MIN_CANDIDATES = 100;
const NODES_A_STEP = 16;

export interface PreemptionSearch extends VictimRules {
  /** Nodes where evictions are under way, which may make room for this pod too. They are tried first. */
  readonly emptying: readonly NodeState[];
  /** How many members of a gang share the time for this search. */
  readonly sharedBy?: number;
  /** By default, all nodes. */
  readonly among?: readonly NodeState[];
}

/** Chooses the node whose victims cost least. */
export class Preemptor {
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
  *search(pod: PodInfo, search: PreemptionSearch): Steps<Victims | undefined> {
    if (!this.mayHelp(pod)) return undefined;
    return yield* this.matcher.withoutNominationsInSteps([pod], () => this.cheapestVictims(pod, search));
  }

  private *cheapestVictims(pod: PodInfo, search: PreemptionSearch): Steps<Victims | undefined> {
    const { matcher } = this;
    const enough =
      Math.max(MIN_CANDIDATES, matcher.cluster.nodes.size / 10) / Math.max(1, (search.sharedBy ?? 1) / 10);
    let filters = matcher.filtersFor(pod);
    let best: Victims | undefined;
    let [visited, found] = [0, 0];
    for (const node of this.order(pod, search)) {
      if (++visited % NODES_A_STEP === 0) {
        yield;
        filters = matcher.filtersFor(pod);
      }
      if (filters.blocked) return undefined;
      const victims = findVictims(pod, filters, node, search);
      if (!victims) continue;
      if (!best || compareVictims(victims, best) < 0) best = victims;
      if (++found >= enough && best.cost[0] === 0) break;
    }
    return best;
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
