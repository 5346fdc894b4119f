import { labelOf } from '@tender/kube-model';
import type { NodeInfo, NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import { addTo } from './collections.js';
import { DomainCounter, type CounterQuery } from './domain-counter.js';
import { DomainLayout } from './domain-layout.js';
import { LabelIndex, labelTag, NAMESPACE_KEY, type IndexHint } from './label-index.js';

const MAX_COUNTERS = 512;
const MAX_LAYOUTS = 256;
const MAX_LABEL_KEYS = 64;
/** A hint that leads to no more nodes is taken, since the next may need an index of its own. */
const FEW_NODES = 32;

/** The cluster's counters. A new one visits only nodes with pods that it may count, and a pod only counters that may count it. */
export class DomainCounters {
  private readonly byId = new Map<string, DomainCounter>();
  private index = new LabelIndex<DomainCounter>();
  private readonly layouts = new Map<string, DomainLayout>();
  /** Labels count as tags only under keys that a counter has asked for. */
  private readonly labelKeys = new Set<string>();
  /** For each tag, how many pods have it on each node. */
  private readonly nodesByTag = new Map<string, Map<NodeState, number>>();

  constructor(
    private readonly nodes: ReadonlyMap<string, NodeState>,
    private readonly absent: ReadonlyMap<string, NodeState>,
  ) {}

  get overfull(): boolean {
    return (
      this.byId.size > MAX_COUNTERS || this.layouts.size > MAX_LAYOUTS || this.labelKeys.size > MAX_LABEL_KEYS
    );
  }

  get(id: string, query: CounterQuery): DomainCounter {
    const key = `${query.topologyKey} ${id}`;
    let counter = this.byId.get(key);
    if (!counter) {
      const { topologyKey, admits } = query;
      const hint = this.narrowest(query.hints);
      const admitted = () => this.layoutFor(topologyKey, admits);
      counter = new DomainCounter(query, this.layoutFor(topologyKey).perNode, admitted, this.nodesWith(hint));
      this.byId.set(key, counter);
      this.index.add(counter, hint);
    }
    return counter;
  }

  update(pod: PodInfo, node: NodeState, present: boolean): void {
    const tags = this.tagsOf(pod);
    for (const tag of tags) this.note(tag, node, present ? 1 : -1);
    for (const counter of this.index.find(tags)) counter.update(pod, node, present);
  }

  clear(): void {
    this.byId.clear();
    this.index = new LabelIndex();
    if (this.layouts.size > MAX_LAYOUTS) this.layouts.clear();
    if (this.labelKeys.size <= MAX_LABEL_KEYS) return;
    for (const key of this.labelKeys) this.forEachLabel(key, (tag) => this.nodesByTag.delete(tag));
    this.labelKeys.clear();
  }

  /** `describe` gives the node other labels or taints. False if the counters cannot follow, and must be cleared. */
  relabel(node: NodeState, describe: () => void): boolean {
    const whole = [...this.layouts.values().filter(({ admits }) => !admits)];
    const perNodeKeys = () => whole.map(({ perNode }) => perNode).join();
    const count = (info: NodeInfo, present: boolean) => {
      for (const layout of this.layouts.values()) layout.count(info, present ? 1 : -1);
      for (const pod of node.pods.values()) this.update(pod, node, present);
    };
    const before = perNodeKeys();
    count(node.info, false);
    describe();
    count(node.info, true);
    return perNodeKeys() === before;
  }

  private layoutFor(topologyKey: string, admits?: CounterQuery['admits']): DomainLayout {
    const key = admits ? `${topologyKey} ${admits.id}` : topologyKey;
    let layout = this.layouts.get(key);
    if (!layout) {
      this.layouts.set(key, (layout = new DomainLayout(topologyKey, admits?.test)));
      for (const { info } of this.nodes.values()) layout.count(info, 1);
    }
    return layout;
  }

  /** Many workloads share a label such as `component=server`, and many namespaces may run the same one. */
  private narrowest(hints: readonly IndexHint[]): IndexHint | undefined {
    let best: { hint: IndexHint; nodes: number } | undefined;
    for (const hint of hints) {
      const { labelKey, tags } = hint;
      if (labelKey !== undefined && !this.labelKeys.has(labelKey)) {
        this.labelKeys.add(labelKey);
        this.forEachLabel(labelKey, (tag, node) => this.note(tag, node, 1));
      }
      const nodes = tags.reduce((sum, tag) => sum + (this.nodesByTag.get(tag)?.size ?? 0), 0);
      if (nodes <= FEW_NODES) return hint;
      if (!best || nodes < best.nodes) best = { hint, nodes };
    }
    return best?.hint;
  }

  private nodesWith(hint: IndexHint | undefined): Iterable<NodeState> {
    if (!hint) return this.nodes.values();
    const nodes = new Set(hint.tags.flatMap((tag) => [...(this.nodesByTag.get(tag)?.keys() ?? [])]));
    return [...nodes].sort((a, b) => a.order - b.order);
  }

  private forEachLabel(key: string, visit: (tag: string, node: NodeState) => void): void {
    for (const node of [...this.nodes.values(), ...this.absent.values()]) {
      for (const { labels, namespace } of node.pods.values()) {
        const value = key === NAMESPACE_KEY ? namespace : labelOf(labels, key);
        if (value !== undefined) visit(labelTag(key, value), node);
      }
    }
  }

  private tagsOf({ labels, namespace, requirements }: PodInfo): string[] {
    const tags = this.labelKeys.has(NAMESPACE_KEY) ? [labelTag(NAMESPACE_KEY, namespace)] : [];
    for (const key in labels) if (this.labelKeys.has(key)) tags.push(labelTag(key, labels[key]));
    for (const { key } of requirements.podTerms) if (!tags.includes(key)) tags.push(key);
    return tags;
  }

  private note(tag: string, node: NodeState, amount: number): void {
    const counts = this.nodesByTag.get(tag) ?? new Map<NodeState, number>();
    addTo(counts, node, amount);
    if (counts.size > 0) this.nodesByTag.set(tag, counts);
    else this.nodesByTag.delete(tag);
  }
}
