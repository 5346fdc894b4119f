import { labelOf } from '@tender/kube-model';
import type { NodeInfo } from '../model/node.js';
import { addTo } from './collections.js';

/** How some nodes fall into the domains of a topology key. */
export class DomainLayout {
  private readonly sizes = new Map<string, number>();
  private labelled = 0;

  constructor(
    private readonly topologyKey: string,
    readonly admits?: (node: NodeInfo) => boolean,
  ) {}

  get domains(): number {
    return this.sizes.size;
  }

  /** Whether each domain is one node, as with the host name. */
  get perNode(): boolean {
    return this.labelled === this.sizes.size;
  }

  count(node: NodeInfo, sign: 1 | -1): void {
    const domain = labelOf(node.labels, this.topologyKey);
    if (domain === undefined || this.admits?.(node) === false) return;
    this.labelled += sign;
    addTo(this.sizes, domain, sign);
  }
}
