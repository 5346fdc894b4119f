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
  private readonly special = new LRUCache<string, { forest: Forest; usedAt: number }>({ max: MAX_KINDS });
  private readonly wasted = new LRUCache<string, { total: number; since: number }>({ max: MAX_KINDS });
  /** It serves as the time. */
  private lookUps = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly policy: Policy,
  ) {
    this.plain = this.build(() => '');
  }

  /** Whether a further forest would displace one. */
  get isFull(): boolean {
    const { special, cluster } = this;
    const leaves = special.values().reduce((sum, { forest }) => sum + forest.size, 0);
    return leaves > (MAX_LEAVES_A_NODE - 1) * cluster.nodes.size || special.size === MAX_KINDS;
  }

  get({ id }: Trait): Forest | undefined {
    const known = this.special.get(id);
    this.lookUps++;
    if (known) known.usedAt = this.lookUps;
    return known?.forest;
  }

  noteWaste({ id, of }: Trait, waste: number): void {
    const { wasted, lookUps } = this;
    const lack = wasted.get(id) ?? { total: 0, since: lookUps };
    lack.total += waste;
    wasted.set(id, lack);
    if (lack.total < BUILD_COST_A_NODE * this.cluster.nodes.size) return;
    wasted.delete(id);
    if (!this.makeRoom(lack.since)) return;
    const forest = this.build(of);
    // Its leaves must count before the next one is built.
    forest.trees();
    this.special.set(id, { forest, usedAt: lookUps });
  }

  /** Drops no forest that was used `since` then: kinds that take turns would displace each other for ever. */
  private makeRoom(since: number): boolean {
    const { special } = this;
    while (this.isFull) {
      const [oldest] = special.rvalues();
      if (!oldest || oldest.usedAt > since) return false;
      special.pop();
    }
    return true;
  }

  private build(groupOf: Trait['of']): Forest {
    const { cluster, policy } = this;
    const inPool = (node: NodeInfo) => (matches(policy.pool, node.labels) ? groupOf(node) : undefined);
    return new Forest(cluster, crowdingFor(policy), inPool);
  }
}
