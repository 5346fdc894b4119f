import { LRUCache } from 'lru-cache';
import type { PreparedFilters } from '../filters/prepared-filters.js';
import type { NodeState } from '../model/node.js';
import type { Policy } from '../model/policy.js';
import { Scoring } from '../scores/scoring.js';
import type { Cluster } from '../state/cluster.js';
import { NodeGroups, type Trait } from '../state/node-groups.js';
import { searchForest } from './forest-search.js';
import { forestKindOf, Forests } from './forests.js';
import { Ranking } from './ranking.js';
import { Query } from './tree-search.js';

/** From this size on kube-scheduler scores only a sample of the nodes, so we need not find the very best either. */
export const LARGE_CLUSTER = 100;
/** How many more cells a search of a large cluster opens once it has nodes that the pod fits. */
const PATIENCE = 48;
/** A pod that labels tie to this few nodes is simply tried on each. */
const MAX_PINNED = 16;
/** A ranking has an entry for each node, so few are kept. */
const MAX_RANKINGS = 64;
/** Rough costs, where opening one cell of a tree counts 1. */
const REFUSAL_COST = 4;
const RANKING_COST_A_NODE = 16;

interface KnownClass {
  readonly scoring: Scoring;
  readonly groups: NodeGroups;
  readonly forestKind: Trait;
  /** On searches, since it last had a ranking. */
  spent: number;
}

/**
 * Finds a class's best node. A new class searches trees that it shares with others, so it costs no pass over the
 * nodes. It gets a ranking of its own once its searches have cost as much as building one.
 */
export class NodeFinder {
  private readonly forests: Forests;
  private readonly rankings = new LRUCache<PreparedFilters, Ranking>({ max: MAX_RANKINGS });
  private readonly classes = new WeakMap<PreparedFilters, KnownClass>();

  constructor(
    private readonly cluster: Cluster,
    private readonly policy: Policy,
  ) {
    this.forests = new Forests(cluster, policy);
  }

  /** Call it when the filters are outdated. The forests outlast them. */
  forget(filters: PreparedFilters): void {
    this.rankings.delete(filters);
  }

  best(filters: PreparedFilters): NodeState | undefined {
    if (filters.blocked) return undefined;
    const ranking = this.rankings.get(filters);
    if (ranking) return ranking.best();
    const known = this.classOf(filters);
    const { scoring, groups, forestKind } = known;
    const { size } = this.cluster.nodes;
    const isLarge = size >= LARGE_CLUSTER;
    const pinned = isLarge && filters.pinnedTo(MAX_PINNED);
    if (pinned) return searchForest(new Query(filters, scoring, pinned), [], () => 0);
    // Nothing bounds the scores of devices, and only a ranking knows just how many nodes fit.
    if (scoring.isRelative && (!isLarge || scoring.wantsDevices)) return this.rank(filters, known);
    const own = this.forests.get(forestKind);
    // Kinds for which there is no room share a forest that has their groups, but leaves out no node.
    const shares = !own && scoring.isRelative && this.forests.isFull;
    const special = shares ? this.forests.get(groups.fixed) : own;
    if (scoring.isRelative && !special) {
      this.forests.noteWaste(shares ? groups.fixed : forestKind, RANKING_COST_A_NODE * size);
      return this.rank(filters, known);
    }
    if (special) known.spent += RANKING_COST_A_NODE * groups.mostExceptions;
    if (known.spent > RANKING_COST_A_NODE * size) return this.rank(filters, known);

    const query = new Query(filters, scoring, special && groups.exceptions());
    const patience = (best: NodeState) => (isLarge && !scoring.packsOn(best) ? PATIENCE : Infinity);
    const best = searchForest(query, (special ?? this.forests.plain).trees(), patience);
    const waste = REFUSAL_COST * query.nodesRefused;
    known.spent += query.cellsOpened + waste;
    if (!own && waste > 0) this.forests.noteWaste(forestKind, waste);
    return best;
  }

  private classOf(filters: PreparedFilters): KnownClass {
    let known = this.classes.get(filters);
    if (!known) {
      const scoring = new Scoring(filters.pod, this.cluster, this.policy);
      const groups = new NodeGroups([...filters.groupings, ...scoring.groupings]);
      known = { scoring, groups, forestKind: forestKindOf(filters.pod.requirements, groups.fixed), spent: 0 };
      this.classes.set(filters, known);
    }
    return known;
  }

  private rank(filters: PreparedFilters, known: KnownClass): NodeState | undefined {
    const ranking = new Ranking(filters, known.scoring, known.groups);
    this.rankings.set(filters, ranking);
    known.spent = 0;
    return ranking.best();
  }
}
