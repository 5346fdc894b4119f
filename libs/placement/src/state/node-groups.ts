import { labelOf } from '@tender/kube-model';
import type { NodeInfo, NodeState } from '../model/node.js';
import type { DomainCounter } from './domain-counter.js';

/** Something that follows from a Node object alone. Traits with one `id` give the same answers. */
export interface Trait {
  readonly id: string;
  readonly of: (node: NodeInfo) => string | number | boolean | undefined;
}

/** All that a check or a score tells nodes apart by, if it depends on other nodes or on the time. */
export interface Grouping {
  readonly counters?: readonly DomainCounter[];
  readonly trait?: Trait;
}

export const groupByCounters = (readings: readonly { readonly counter: DomainCounter }[]): Grouping => ({
  counters: readings.map(({ counter }) => counter),
});

/** Sorts nodes into groups that none of these checks and scores can tell apart. */
export class NodeGroups {
  /** The part of a node's group that no pod can change. Many classes have the same. */
  readonly fixed: Trait;
  private readonly perNode: readonly DomainCounter[];

  constructor(groupings: readonly Grouping[]) {
    const counters = groupings.flatMap(({ counters = [] }) => counters);
    const all = [...counters.map(traitOf), ...groupings.flatMap(({ trait }) => trait ?? [])];
    const byId = new Map(all.map(({ id, of }) => [id, of]));
    const ids = [...byId.keys()].sort();
    const traits = ids.flatMap((id) => byId.get(id) ?? []);
    this.fixed = {
      id: ids.join(' '),
      of: (node) => traits.reduce((key, of) => `${key}${of(node) ?? '?'} `, ''),
    };
    this.perNode = counters.filter(({ perNode }) => perNode);
  }

  /** It changes only when the node or its own pods do. */
  groupOf(node: NodeState): string {
    return this.perNode.reduce(
      (key, counter) => `${key}${counter.countAt(node)} `,
      String(this.fixed.of(node.info)),
    );
  }

  /** No fewer than `exceptions` has. */
  get mostExceptions(): number {
    return this.perNode.reduce((sum, { occupied }) => sum + occupied, 0);
  }

  /** The nodes that differ from others with the same fixed traits, because they hold a counted pod. */
  exceptions(): Set<NodeState> {
    const nodes = new Set<NodeState>();
    for (const counter of this.perNode) for (const node of counter.nodes()) nodes.add(node);
    return nodes;
  }
}

const traitOf = ({ perNode, topologyKey }: DomainCounter): Trait =>
  perNode
    ? { id: `has:${topologyKey}`, of: ({ labels }) => Object.hasOwn(labels, topologyKey) }
    : { id: `in:${topologyKey}`, of: ({ labels }) => labelOf(labels, topologyKey) };
