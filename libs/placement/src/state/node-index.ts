import { labelOf, type Requirement, type Selector } from '@tender/kube-model';
import { LRUCache } from 'lru-cache';
import type { NodeInfo, NodeState } from '../model/node.js';

/** What a `matchFields` requirement selects on. */
const NAME_FIELD = 'metadata.name';
const MAX_KEYS = 32;

type ByValue = Map<string, Set<NodeState>>;

/** The nodes by the labels that pods and volumes have been tied to. */
export class NodeIndex {
  private readonly byKey = new LRUCache<string, ByValue>({ max: MAX_KEYS });

  constructor(private readonly nodes: ReadonlyMap<string, NodeState>) {}

  /** All nodes that match one of the selectors, and maybe others. Nothing if that could be more than `max`. */
  find(selectors: readonly Selector[], max: number): Set<NodeState> | undefined {
    const found = new Set<NodeState>();
    for (const selector of selectors) {
      const nodes = selector
        .values()
        .map((requirement) => this.having(requirement, max))
        .find((some) => some !== undefined);
      for (const node of nodes ?? []) found.add(node);
      if (!nodes || found.size > max) return undefined;
    }
    return found;
  }

  /** Call it when the node has other labels than `before`. */
  relabel(node: NodeState, before: NodeInfo): void {
    for (const [key, byValue] of this.byKey) {
      const value = labelOf(before.labels, key);
      const peers = value === undefined ? undefined : byValue.get(value);
      if (value !== undefined && peers?.delete(node) && peers.size === 0) byValue.delete(value);
      file(node, key, byValue);
    }
  }

  private having({ key, operator, values = [] }: Requirement, max: number): NodeState[] | undefined {
    if (operator !== 'In' || values.length > max) return undefined;
    const sets = values.map((value) => this.valuesOf(key).get(value) ?? new Set<NodeState>());
    if (sets.some(({ size }) => size > max)) return undefined;
    const named = key === NAME_FIELD ? values.flatMap((name) => this.nodes.get(name) ?? []) : [];
    return [...named, ...sets.flatMap((set) => [...set])];
  }

  private valuesOf(key: string): ByValue {
    let byValue = this.byKey.get(key);
    if (!byValue) {
      this.byKey.set(key, (byValue = new Map<string, Set<NodeState>>()));
      for (const node of this.nodes.values()) file(node, key, byValue);
    }
    return byValue;
  }
}

function file(node: NodeState, key: string, byValue: ByValue): void {
  const value = labelOf(node.info.labels, key);
  if (value !== undefined) byValue.set(value, (byValue.get(value) ?? new Set<NodeState>()).add(node));
}
