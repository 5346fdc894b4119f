import type { PreparedFilters } from '../filters/prepared-filters.js';
import { loadOf, type Load, type NodeState } from '../model/node.js';
import type { Scored, Scoring } from '../scores/scoring.js';
import { mayHold } from './node-range.js';
import { Fork, tieRankOf, type Cell, type Leaf } from './node-tree.js';

/** What a node must beat: a higher score does, and so does an equal one with a lower rank. */
export interface Bar {
  readonly score: number;
  readonly tieRank: number;
}

export const barOf = (scored: Scored): Bar => ({ score: scored.score, tieRank: tieRankOf(scored) });

/** What the searches for one pod share. */
export class Query {
  cellsOpened = 0;
  nodesRefused = 0;
  readonly requests: Load;

  /** With `exceptions`, each tree's other nodes are of one group. */
  constructor(
    readonly filters: PreparedFilters,
    readonly scoring: Scoring,
    readonly exceptions?: ReadonlySet<NodeState>,
  ) {
    this.requests = loadOf(filters.pod.requirements.requests);
  }
}

const ANY_FIT: Bar = { score: -1, tieRank: -Infinity };

/** Searches a tree for the node with the best own score that a pod fits. It opens only cells that could hold a better one. */
export class TreeSearch {
  /** Set from the start, unless the pod fits no node. */
  best: Scored | undefined = undefined;
  /** No node of the tree scores more. */
  readonly atMost: number;
  private readonly cells: (Leaf | Fork)[];
  private readonly bounds: number[];

  constructor(
    private readonly query: Query,
    root: Leaf | Fork,
  ) {
    this.atMost = this.boundOf(root);
    this.cells = [root];
    this.bounds = [this.atMost];
    this.findBetter(ANY_FIT, Infinity);
  }

  /** False if no node beats the bar, or none is found before the query has opened `maxCells`. */
  findBetter(bar: Bar, maxCells: number): boolean {
    const { cells, bounds, query } = this;
    while (query.cellsOpened < maxCells) {
      const cell = cells.pop();
      if (!cell) break;
      if (!beats(bounds.pop() ?? -1, cell, bar)) continue;
      query.cellsOpened++;
      if (cell instanceof Fork) this.open(cell);
      else if (this.judge(cell, bar)) return true;
    }
    return false;
  }

  /** The more promising side comes to lie on top. */
  private open({ zero, one }: Fork): void {
    const zeroBound = this.boundOf(zero);
    const oneBound = this.boundOf(one);
    if (zeroBound > oneBound || (zeroBound === oneBound && zero.tieRank < one.tieRank)) {
      this.cells.push(one, zero);
      this.bounds.push(oneBound, zeroBound);
    } else {
      this.cells.push(zero, one);
      this.bounds.push(zeroBound, oneBound);
    }
  }

  private judge(leaf: Leaf, bar: Bar): boolean {
    const { node } = leaf;
    const { filters, scoring, exceptions } = this.query;
    if (exceptions?.has(node)) return false;
    const scored = scoring.ownScore(node);
    if (!beats(scored.score, leaf, bar)) return false;
    if (!filters.refuse(node)) {
      this.best = scored;
      return true;
    }
    this.query.nodesRefused++;
    if (exceptions && filters.refusesGroupOf(node)) this.cells.length = 0;
    return false;
  }

  private boundOf(cell: Cell): number {
    const { requests, scoring } = this.query;
    return mayHold(cell, requests) ? scoring.atMost(cell) : -1;
  }
}

const beats = (score: number, { tieRank }: Cell, bar: Bar) =>
  score > bar.score || (score === bar.score && tieRank < bar.tieRank);
