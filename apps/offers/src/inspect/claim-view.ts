import { MAX_LISTED, type ClaimView } from '@tender/contracts';
import { keyOf } from '@tender/placement';
import type { Gang } from '../gang.js';
import type { Ledger } from '../ledger.js';
import type { OpenClaim, PendingPod } from '../pending-pod.js';

/** Views the claims of one answer. It looks through a gang once, and not once for each member. */
export class ClaimViewer {
  private readonly heldUp = new Map<Gang, boolean>();

  constructor(private readonly ledger: Ledger) {}

  view(pending: PendingPod, claim: OpenClaim, now: number): ClaimView {
    const { namespace, name, uid, version } = pending.pod;
    const gang = this.ledger.gangs.of(uid);
    const volumes = this.unboundVolumes(pending);
    return {
      namespace,
      name,
      uid,
      node: claim.node,
      version,
      waitsFor: volumes.length > 0 ? 'volumes' : gang?.start && this.isHeldUp(gang) ? 'gang' : 'binder',
      volumes: volumes.slice(0, MAX_LISTED),
      gang: gang?.name,
      ageMs: wholeMs(now - claim.madeAt),
      fencedInMs: wholeMs(claim.deadline - now),
    };
  }

  private isHeldUp(gang: Gang): boolean {
    const held =
      this.heldUp.get(gang) ?? gang.pending.values().some((member) => this.unboundVolumes(member).length > 0);
    this.heldUp.set(gang, held);
    return held;
  }

  private unboundVolumes({ pod, claim }: PendingPod): string[] {
    const { pvcs: claims } = this.ledger.cluster.storage;
    return claim?.volumes.filter((name) => !claims.get(keyOf(pod.namespace, name))?.bound) ?? [];
  }
}

const wholeMs = (ms: number) => Math.max(Math.round(ms), 0);
