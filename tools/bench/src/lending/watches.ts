import type { Bus } from '@tender/bus';
import { OFFERS } from '@tender/contracts';
import type { KubeClient } from '@tender/kube';
import { hasEnded, type Pod } from '@tender/kube-model';
import { BOUND_PODS, follow, untilCount } from '../watching.js';

/** Follows the offers that the relay sends to the ledger. */
export class OfferWatch {
  /** How often an offer that stood was rescinded, by reason. */
  readonly rescinded = new Map<string, number>();
  private readonly offering = new Set<string>();

  constructor(
    bus: Bus,
    private readonly signal: AbortSignal,
  ) {
    bus.subscribe(OFFERS, signal, ({ live, rescinded }) => {
      for (const { node } of live) this.offering.add(node);
      for (const { node, reason } of rescinded)
        if (this.offering.delete(node)) this.rescinded.set(reason, (this.rescinded.get(reason) ?? 0) + 1);
    });
  }

  untilOffering(hosts: number): Promise<void> {
    return untilCount(() => this.offering.size, hosts, 'hosts offer room', this.signal);
  }
}

/** Notes when each pod is first seen bound, and when it is first seen Running or ended. */
export class StartWatch {
  readonly synced: Promise<void>;
  readonly boundToRunningMs: number[] = [];
  lastBoundAt = 0;
  lastRunningAt = 0;
  private readonly boundAt = new Map<string, number>();
  private readonly settled = new Set<string>();

  constructor(
    kube: KubeClient,
    private readonly signal: AbortSignal,
  ) {
    this.synced = follow<Pod>(kube, {
      ...BOUND_PODS,
      signal,
      upsert: (pod) => this.record(pod, performance.now()),
    });
  }

  untilSettled(pods: number): Promise<void> {
    return untilCount(() => this.settled.size, pods, 'pods have started', this.signal);
  }

  private record(pod: Pod, now: number): void {
    const { uid } = pod.metadata;
    if (this.settled.has(uid)) return;
    const boundAt = this.boundAt.get(uid) ?? (this.lastBoundAt = now);
    this.boundAt.set(uid, boundAt);
    if (hasEnded(pod)) this.settled.add(uid);
    if (pod.status?.phase !== 'Running') return;
    this.settled.add(uid);
    this.boundToRunningMs.push(now - boundAt);
    this.lastRunningAt = now;
  }
}
