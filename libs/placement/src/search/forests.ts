import { matches, untoleratedTaint } from '@tender/kube-model';
import { LRUCache } from 'lru-cache';
import { satisfiesNodeAffinity } from '../model/node-selector.js';
import type { NodeInfo } from '../model/node.js';
import type { PodRequirements } from '../model/pod-requirements.js';
import type { Policy } from '../model/policy.js';
import { crowdingFor } from '../scores/scoring.js';
import type { Cluster } from '../state/cluster.js';
import type { Trait } from '../state/node-groups.js';
import { Forest } from './forest.js';

const MAX_KINDS = 256;
/** Over all special forests, a node has about this many leaves at most. */
const MAX_LEAVES_A_NODE = 8;
/** Where opening one cell counts 1. */
const BUILD_COST_A_NODE = 32;

/** Leaves out the nodes that labels and taints keep such pods off, which stay empty and so look best, and groups the rest. */
export function forestKindOf(requirements: PodRequirements, groups: Trait): Trait {
  const { nodeSelector, nodeTerms, tolerations } = requirements;
  return {
    id: JSON.stringify([nodeSelector, nodeTerms, tolerations]) + groups.id,
    of: (node) =>
      satisfiesNodeAffinity(requirements, node) && !untoleratedTaint(tolerations, node.taints)
        ? groups.of(node)
        : undefined,
  };
}

/** The forests that classes share. A special one is built once its lack has cost as much as building it. */
export class Forests {
  /** One tree of all nodes. */
  readonly plain: Forest;
  private readonly special = new LRUCache<string, Forest>({ max: MAX_KINDS });
  private readonly wasted = new LRUCache<string, number>({ max: MAX_KINDS });

  constructor(
    private readonly cluster: Cluster,
    private readonly policy: Policy,
  ) {
    this.plain = this.build(() => '');
  }

  get({ id }: Trait): Forest | undefined {
    return this.special.get(id);
  }

  noteWaste({ id, of }: Trait, waste: number): void {
    const { special, cluster } = this;
    const total = (this.wasted.get(id) ?? 0) + waste;
    const isWorthIt = total >= BUILD_COST_A_NODE * cluster.nodes.size;
    this.wasted.set(id, isWorthIt ? 0 : total);
    if (!isWorthIt) return;
    let leaves = special.values().reduce((sum, { size }) => sum + size, 0);
    while (leaves > (MAX_LEAVES_A_NODE - 1) * cluster.nodes.size) leaves -= special.pop()?.size ?? leaves;
    special.set(id, this.build(of));
  }

  private build(groupOf: Trait['of']): Forest {
    const { cluster, policy } = this;
    const inPool = (node: NodeInfo) => (matches(policy.pool, node.labels) ? groupOf(node) : undefined);
    return new Forest(cluster, crowdingFor(policy), inPool);
  }
}
