import type { Claim, PodRef } from '@tender/contracts';
import { liveOfferOf, type Cluster, type Placed } from '@tender/placement';
import { ClaimWindow } from './claim-window.js';
import type { PendingPod } from './pending-pod.js';

const FENCE_RETRY_MS = 5000;

export interface ClaimTimes {
  readonly claimTimeout: number;
  readonly volumeTimeout: number;
}

/** The open claims. A deadline here only asks for a fence: the watch then ends the claim. */
export class Claims {
  readonly window = new ClaimWindow();
  readonly open = new Set<PendingPod>();

  constructor(
    private readonly cluster: Cluster,
    private readonly times: ClaimTimes,
  ) {}

  make(pending: PendingPod, placed: Placed, now: number): Claim {
    const { uid, namespace, name, version } = pending.pod;
    const { volumes, launch } = placed;
    const node = placed.node.info.name;
    const names = volumes?.map(({ claim }) => claim) ?? [];
    const { patienceMs = 0 } = liveOfferOf(placed.node.info) ?? {};
    this.cluster.place(placed.pod, node, volumes);
    pending.claim = {
      node,
      madeAt: now,
      volumes: names,
      deadline: now + (volumes ? this.times.volumeTimeout : this.times.claimTimeout + patienceMs),
      lapse: volumes
        ? `The pod had room on ${node}, but its volume claims were not bound in time: ${names.join(', ')}.`
        : patienceMs > 0
          ? `The pod had room on ${node}, but the executor there did not start in time.`
          : `The pod has room on ${node}, but no binder bound it in time.`,
    };
    pending.reason = undefined;
    this.open.add(pending);
    if (!volumes) this.window.opened(uid, now);
    return {
      pod: { uid, namespace, name, version },
      node,
      volumes: volumes && [...volumes],
      launch,
      trace: pending.trace,
    };
  }

  /** Only for the watch. A bound pod has taken the claim's place in the cluster by now. */
  end(pending: PendingPod, bound: boolean, now: number): void {
    if (!this.open.delete(pending)) return;
    pending.claim = undefined;
    this.window.closed(pending.pod.uid, bound, now);
    if (!bound) this.cluster.unplace(pending.pod.uid);
  }

  /** Has the pod's claim, if it has one, fenced at the next check. */
  lapse({ claim }: PendingPod, reason: string): void {
    if (claim) Object.assign(claim, { deadline: 0, lapse: reason });
  }

  /** Claims to fence. They stay debited, and are named again if the fence does not end them. */
  takeLapsed(max: number, now: number): { pod: PodRef; reason: string }[] {
    const lapsed = [];
    for (const { pod, claim } of this.open) {
      if (lapsed.length >= max) break;
      if (!claim || claim.deadline > now) continue;
      claim.deadline = now + FENCE_RETRY_MS;
      lapsed.push({ pod, reason: claim.lapse });
    }
    return lapsed;
  }
}
