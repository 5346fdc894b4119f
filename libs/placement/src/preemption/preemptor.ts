import { hash } from 'node:crypto';
import type { Clearance, ClearingPlan, Cost } from '../clearing/clearer.js';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Matcher } from '../search/matcher.js';
import { compareCosts } from '../state/collections.js';
import type { Steps } from '../state/transaction.js';
import { placeAsPlanned } from '../topology/greedy.js';
import type { VictimRules } from './victim-rules.js';
import { Victims } from './victims.js';

const MIN_CANDIDATES = 100;
const NODES_A_STEP = 16;
/** A prime, so as not to keep step with zones that nodes were added to in turn. */
const CANDIDATES_A_SPOT_CHECK = 13;

/** Chooses, for a single pod, the node whose victims cost least. */
export class Preemptor {
  private all = { generation: -1, nodes: [] as NodeState[] };

  constructor(private readonly matcher: Matcher) {}

  /**
   * As kube-scheduler does, it stops once it has a tenth of the nodes (at least 100) and one that breaks no budget.
   * It looks at the `cheap` nodes first. The pod's own nomination must be lifted.
   */
  *search(pod: PodInfo, rules: VictimRules, cheap: Iterable<NodeState>): Steps<ClearingPlan | undefined> {
    const { matcher } = this;
    const victims = new Victims(rules);
    const enough = Math.max(MIN_CANDIDATES, matcher.cluster.nodes.size / 10);
    let filters = matcher.filtersFor(pod);
    let best: { clearance: Clearance; cost: Cost } | undefined;
    const isBetter = (cost: Cost, { order }: NodeState) =>
      !best || (compareCosts(cost, best.cost) || order - best.clearance.node.order) < 0;
    let [visited, candidates, tried, cleared] = [0, 0, 0, 0];
    for (const node of this.order(pod, cheap)) {
      if (++visited % NODES_A_STEP === 0) {
        yield;
        filters = matcher.filtersFor(pod);
      }
      if (filters.blocked) return undefined;
      if (!victims.boundOn(pod, filters, node) || !filters.refuse(node)?.evictionHelps) continue;
      // A trial costs many times what the bound does, and few nodes can beat the best so far.
      if (++candidates % CANDIDATES_A_SPOT_CHECK === 0 || isBetter(victims.leastCostOn(node), node)) {
        tried++;
        const clearance = victims.clear(pod, filters, node);
        if (!clearance) continue;
        cleared++;
        const cost = clearance.cost(1);
        if (isBetter(cost, node)) best = { clearance, cost };
      }
      // Only nodes that can be cleared count. The trials tell what share of the others that is.
      if (candidates * cleared >= enough * tried && best?.cost[0] === 0) break;
    }
    const leavers = best && victims.withWholeGangs(best.clearance.pods, matcher.cluster);
    if (!best || !leavers) return undefined;
    const planned = [{ pod, node: best.clearance.node }];
    if (best.clearance.gangs.length === 0) return { placements: planned, leavers };
    // A member on another node may be what the pod's affinity relied on.
    const placements = yield* placeAsPlanned(
      [pod],
      planned,
      leavers.map((leaver) => leaver.pod),
      matcher,
    );
    return placements && { placements, leavers };
  }

  /** The start follows from the pod, so samples vary between pods, and `tender why` sees the one that is used. */
  private *order({ uid }: PodInfo, cheap: Iterable<NodeState>): Generator<NodeState> {
    const { generation, nodes: byName } = this.matcher.cluster;
    if (this.all.generation !== generation) this.all = { generation, nodes: [...byName.values()] };
    const { nodes } = this.all;
    const start = hash('sha1', uid, 'buffer').readUInt32BE() % nodes.length;
    yield* cheap;
    for (let step = 0; step < nodes.length; step++) {
      const node = nodes[(start + step) % nodes.length];
      if (node) yield node;
    }
  }
}
