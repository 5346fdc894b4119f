import type { NodeState } from '../model/node.js';
import type { Scored } from '../scores/scoring.js';
import { Extent, type NodeRange } from './node-range.js';

const WORD_BITS = 30;
const FULLNESS_STEPS = 2 ** (WORD_BITS / 2) - 1;
/** Sizes within a fifth of each other are filed together. */
const SIZE_STEPS_A_DOUBLING = 4;
const ORDERS = 2 ** 32;

/** Orders nodes of equal scores, as `bestFirst` does. */
export const tieRankOf = ({ node, crowding }: Pick<Scored, 'node' | 'crowding'>) =>
  crowding * ORDERS + node.order;

/** One node, or two smaller cells. */
export class Cell implements NodeRange {
  readonly size = new Extent();
  readonly used = new Extent();
  readonly load = new Extent();
  fewestDeviceKinds = 0;
  /** The rank of the node that would win if all here scored the same. */
  tieRank = 0;
  parent: Fork | undefined = undefined;
}

export class Leaf extends Cell {
  /** Three words: the node's size and whether it has devices, how full it is, and its order. */
  key: readonly number[] = [];

  constructor(readonly node: NodeState) {
    super();
  }

  /** It must be in no tree meanwhile. */
  measure(crowding: number): void {
    const { node } = this;
    this.key = keyOf(node);
    this.size.set(node.size);
    this.used.set(node.used);
    this.load.set(node.load);
    this.fewestDeviceKinds = node.devices.size;
    this.tieRank = tieRankOf({ node, crowding });
  }
}

export class Fork extends Cell {
  /** `bit` is the first in which the keys on the two sides differ. */
  constructor(
    readonly bit: number,
    public zero: Leaf | Fork,
    public one: Leaf | Fork,
  ) {
    super();
    zero.parent = one.parent = this;
  }

  replace(child: Cell, other: Leaf | Fork): void {
    if (this.zero === child) this.zero = other;
    else this.one = other;
  }
}

/**
 * Files nodes so that those of like size and fullness share a cell, which lets a search rule them out together.
 * It knows nothing of any pod, so all classes share it. As a binary trie, it needs no balancing.
 */
export class Tree {
  top: Leaf | Fork | undefined = undefined;
  size = 0;

  detach(leaf: Leaf): void {
    const fork = leaf.parent;
    this.size--;
    if (fork) this.substitute(fork, fork.parent, fork.zero === leaf ? fork.one : fork.zero);
    else this.top = undefined;
    leaf.parent = undefined;
    refresh(fork?.parent);
  }

  attach(leaf: Leaf): void {
    this.size++;
    if (!this.top) {
      this.top = leaf;
      return;
    }
    const { key } = leaf;
    let sibling = this.top;
    while (sibling instanceof Fork) sibling = bitOf(key, sibling.bit) ? sibling.one : sibling.zero;
    const bit = firstDifference(key, sibling.key);
    while (sibling.parent && sibling.parent.bit > bit) sibling = sibling.parent;
    const { parent } = sibling;
    const fork = bitOf(key, bit) ? new Fork(bit, sibling, leaf) : new Fork(bit, leaf, sibling);
    this.substitute(sibling, parent, fork);
    refresh(fork);
  }

  private substitute(cell: Cell, parent: Fork | undefined, other: Leaf | Fork): void {
    other.parent = parent;
    if (parent) parent.replace(cell, other);
    else this.top = other;
  }
}

function refresh(from: Fork | undefined): void {
  for (let fork = from; fork; fork = fork.parent) {
    const { zero, one } = fork;
    fork.size.span(zero.size, one.size);
    fork.used.span(zero.used, one.used);
    fork.load.span(zero.load, one.load);
    fork.fewestDeviceKinds = Math.min(zero.fewestDeviceKinds, one.fewestDeviceKinds);
    fork.tieRank = Math.min(zero.tieRank, one.tieRank);
  }
}

function keyOf({ size, load, devices, order }: NodeState): number[] {
  const scale = (amount: number) => Math.round(Math.log2(amount + 1) * SIZE_STEPS_A_DOUBLING);
  const fullness = (part: number, whole: number) =>
    Math.floor(Math.min(part / (whole || 1), 1) * FULLNESS_STEPS);
  return [
    (devices.size > 0 ? 2 ** WORD_BITS : 0) + interleave(scale(size.cpu), scale(size.memory)),
    interleave(fullness(load.cpu, size.cpu), fullness(load.memory, size.memory)),
    order % 2 ** WORD_BITS,
  ];
}

/** Takes bits from the two in turn, so that a shared prefix means that both are close. */
function interleave(a: number, b: number): number {
  let word = 0;
  for (let bit = WORD_BITS / 2 - 1; bit >= 0; bit--)
    word = (word << 2) | (((a >> bit) & 1) << 1) | ((b >> bit) & 1);
  return word;
}

const bitOf = (key: readonly number[], bit: number) => ((key[bit >> 5] ?? 0) >>> (31 - (bit & 31))) & 1;

function firstDifference(a: readonly number[], b: readonly number[]): number {
  const word = a.findIndex((value, index) => value !== b[index]);
  return word * 32 + Math.clz32((a[word] ?? 0) ^ (b[word] ?? 0));
}
