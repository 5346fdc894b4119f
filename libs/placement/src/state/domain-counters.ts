import { LRUCache } from 'lru-cache';
import { labelOf } from '@tender/kube-model';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import { addTo } from './collections.js';
import { DomainCounter, layoutOf, type CounterQuery, type Layout } from './domain-counter.js';
import { ByMark, labelMark, type Clue } from './label-index.js';

const MAX_TALLIES = 512;
const MAX_LAYOUTS = 256;
const MAX_LABEL_KEYS = 64;

/** The cluster's tallies. A new one visits only nodes with pods that it may count, and a pod only tallies that may count it. */
export class DomainCounters {
  private readonly byId = new Map<string, DomainCounter>();
  private byMark = new ByMark<DomainCounter>();
  private readonly layouts = new LRUCache<string, Layout>({ max: MAX_LAYOUTS });
  /** Labels count as marks only under keys that a tally has asked for. */
  private readonly labelKeys = new Set<string>();
  /** For each mark, how many pods bear it on each node. */
  private readonly bearers = new Map<string, Map<NodeState, number>>();

  constructor(
    private readonly nodes: ReadonlyMap<string, NodeState>,
    private readonly absent: ReadonlyMap<string, NodeState>,
  ) {}

  get overfull(): boolean {
    return this.byId.size > MAX_TALLIES || this.labelKeys.size > MAX_LABEL_KEYS;
  }

  get(id: string, query: CounterQuery): DomainCounter {
    const key = `${query.topologyKey} ${id}`;
    let tally = this.byId.get(key);
    if (!tally) {
      tally = new DomainCounter(query, this.layoutFor(query), this.nodesWith(query.clue));
      this.byId.set(key, tally);
      this.byMark.add(tally, query.clue);
    }
    return tally;
  }

  update(pod: PodInfo, node: NodeState, present: boolean): void {
    const marks = this.marksOf(pod);
    for (const mark of marks) this.note(mark, node, present ? 1 : -1);
    for (const tally of this.byMark.find(marks)) tally.update(pod, node, present);
  }

  clear(): void {
    this.byId.clear();
    this.byMark = new ByMark();
    if (this.labelKeys.size <= MAX_LABEL_KEYS) return;
    for (const key of this.labelKeys) this.forEachLabel(key, (mark) => this.bearers.delete(mark));
    this.labelKeys.clear();
  }

  /** Call it when a node's labels or taints change. */
  forgetLayouts(): void {
    this.layouts.clear();
  }

  private layoutFor(query: CounterQuery): Layout {
    const key = `${query.topologyKey} ${query.admits?.id}`;
    let layout = this.layouts.get(key);
    if (!layout) this.layouts.set(key, (layout = layoutOf(query, this.nodes.values())));
    return layout;
  }

  private nodesWith(clue: Clue | undefined): Iterable<NodeState> {
    if (!clue) return this.nodes.values();
    const { labelKey, marks } = clue;
    if (labelKey !== undefined && !this.labelKeys.has(labelKey)) {
      this.labelKeys.add(labelKey);
      this.forEachLabel(labelKey, (mark, node) => this.note(mark, node, 1));
    }
    const nodes = new Set(marks.flatMap((mark) => [...(this.bearers.get(mark)?.keys() ?? [])]));
    return [...nodes].sort((a, b) => a.order - b.order);
  }

  private forEachLabel(key: string, visit: (mark: string, node: NodeState) => void): void {
    for (const node of [...this.nodes.values(), ...this.absent.values()]) {
      for (const { labels } of node.pods.values()) {
        const value = labelOf(labels, key);
        if (value !== undefined) visit(labelMark(key, value), node);
      }
    }
  }

  private marksOf({ labels, demand }: PodInfo): string[] {
    const marks: string[] = [];
    for (const key in labels) if (this.labelKeys.has(key)) marks.push(labelMark(key, labels[key]));
    for (const { key } of demand.podTerms) if (!marks.includes(key)) marks.push(key);
    return marks;
  }

  private note(mark: string, node: NodeState, amount: number): void {
    const counts = this.bearers.get(mark) ?? new Map<NodeState, number>();
    addTo(counts, node, amount);
    if (counts.size > 0) this.bearers.set(mark, counts);
    else this.bearers.delete(mark);
  }
}
