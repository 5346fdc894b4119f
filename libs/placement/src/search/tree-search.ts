import type { PreparedFilters } from '../filters/prepared-filters.js';
import { loadOf, type Load, type NodeState } from '../model/node.js';
import type { Scoring } from '../scores/scoring.js';
import { mayHold } from './node-range.js';
import { Fork, type Cell, type Leaf } from './node-tree.js';

/** One search for the best node that a pod fits. It opens only the cells that could hold a better one than it has. */
export class TreeSearch {
  best: NodeState | undefined = undefined;
  cellsOpened = 0;
  nodesRefused = 0;
  private score = -1;
  private tieRank = -Infinity;
  private readonly requests: Load;

  /** The scoring must have no relative scores. */
  constructor(
    private readonly filters: PreparedFilters,
    private readonly scoring: Scoring,
    root: Leaf | Fork | undefined,
  ) {
    this.requests = loadOf(filters.pod.requirements.requests);
    if (root) this.open(root, this.boundOf(root));
  }

  private open(cell: Leaf | Fork, bound: number): void {
    if (!this.isBeatenBy(bound, cell)) return;
    this.cellsOpened++;
    if (!(cell instanceof Fork)) return this.judge(cell);
    const { zero, one } = cell;
    const zeroBound = this.boundOf(zero);
    const oneBound = this.boundOf(one);
    if (zeroBound > oneBound || (zeroBound === oneBound && zero.tieRank < one.tieRank)) {
      this.open(zero, zeroBound);
      this.open(one, oneBound);
    } else {
      this.open(one, oneBound);
      this.open(zero, zeroBound);
    }
  }

  private judge(leaf: Leaf): void {
    const { score } = this.scoring.ownScore(leaf.node);
    if (!this.isBeatenBy(score, leaf)) return;
    if (this.filters.refuse(leaf.node)) {
      this.nodesRefused++;
      return;
    }
    this.best = leaf.node;
    this.score = score;
    this.tieRank = leaf.tieRank;
  }

  private boundOf(cell: Cell): number {
    return mayHold(cell, this.requests) ? this.scoring.atMost(cell) : -1;
  }

  private isBeatenBy(score: number, { tieRank }: Cell): boolean {
    return score > this.score || (score === this.score && tieRank < this.tieRank);
  }
}
