import { labelOf } from '@tender/kube-model';
import type { NodeInfo, NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import { addTo } from './collections.js';
import type { DomainLayout } from './domain-layout.js';
import type { IndexHint } from './label-index.js';

export interface CounterQuery {
  readonly topologyKey: string;
  readonly counts: (pod: PodInfo) => boolean;
  /** The one that is likely to be narrowest comes first. */
  readonly hints: readonly IndexHint[];
  /** Which nodes form domains and have their pods counted. By default, all that carry the key. */
  readonly admits?: { readonly id: string; readonly test: (node: NodeInfo) => boolean };
}

/** Certain pods, by topology domain. The cluster keeps it current. */
export class DomainCounter {
  total = 0;
  private readonly members = new Map<string, { node: NodeState; pods: Map<string, PodInfo> }>();
  private layout?: DomainLayout;
  /** How many domains have each count above zero. */
  private readonly histogram = new Map<number, number>();

  /** `perNode` says that each domain is one node. `nodes` must include all that have a pod to count. */
  constructor(
    private readonly query: CounterQuery,
    readonly perNode: boolean,
    private readonly admittedLayout: () => DomainLayout,
    nodes: Iterable<NodeState>,
  ) {
    for (const node of nodes) for (const pod of node.pods.values()) this.update(pod, node, true);
  }

  get topologyKey(): string {
    return this.query.topologyKey;
  }

  /** How many domains there are, empty ones included. */
  get domains(): number {
    return (this.layout ??= this.admittedLayout()).domains;
  }

  /** How many domains have a pod. */
  get occupied(): number {
    return this.members.size;
  }

  /** The nodes that have a pod, if each domain is one node. */
  nodes(): Iterable<NodeState> {
    return this.members.values().map(({ node }) => node);
  }

  counts(pod: PodInfo): boolean {
    return this.query.counts(pod);
  }

  domainOf(node: NodeState): string | undefined {
    return labelOf(node.info.labels, this.query.topologyKey);
  }

  /** The count in the node's domain, or nothing if the node lacks the key. */
  countAt(node: NodeState): number | undefined {
    const domain = this.domainOf(node);
    return domain === undefined ? undefined : (this.members.get(domain)?.pods.size ?? 0);
  }

  /** One of the pods counted in the node's domain. */
  exampleAt(node: NodeState): PodInfo | undefined {
    const domain = this.domainOf(node);
    return domain === undefined ? undefined : this.members.get(domain)?.pods.values().next().value;
  }

  /** The count in the emptiest domain. */
  least(): number {
    return this.members.size < this.domains || this.domains === 0 ? 0 : Math.min(...this.histogram.keys());
  }

  update(pod: PodInfo, node: NodeState, present: boolean): void {
    if (!this.query.counts(pod)) return;
    const domain = this.domainOf(node);
    if (domain !== undefined && this.query.admits?.test(node.info) !== false)
      this.record(pod, node, domain, present);
  }

  private record(pod: PodInfo, node: NodeState, domain: string, present: boolean): void {
    const members = this.members.get(domain) ?? { node, pods: new Map<string, PodInfo>() };
    const { pods } = members;
    if (pods.size > 0) addTo(this.histogram, pods.size, -1);
    if (present) pods.set(pod.uid, pod);
    else pods.delete(pod.uid);
    this.total += present ? 1 : -1;
    if (pods.size > 0) {
      addTo(this.histogram, pods.size, 1);
      this.members.set(domain, members);
    } else {
      this.members.delete(domain);
    }
  }
}
