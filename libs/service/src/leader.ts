import { sleep } from '@tender/async';
import { presenceOf, vacancyOf } from '@tender/contracts';
import { epochOf, Lease, LeaseLostError, messageOf } from '@tender/kube';
import { campaign, type AcquiredLease, type Predecessor } from './election.js';
import type { ServiceContext } from './service.js';

/** One spell of leadership. */
export interface Leadership {
  /** Higher than that of every earlier term. */
  readonly epoch: number;
  readonly predecessor: Predecessor;
  /** Aborts when the Lease is lost or the term's work has returned. A shutdown alone leaves time to finish. */
  readonly signal: AbortSignal;
  /** Unlike the signal, this is right in the first instant after the process was frozen. */
  holds(): boolean;
  /** Rereads the Lease, and ends the term if someone else has it. */
  confirm(): Promise<void>;
}

/**
 * Runs `work` whenever this process leads, until shutdown. `work` returns when either signal aborts, or
 * earlier to ask for a new term. It returns true if it leaves nothing in flight.
 */
export async function lead(
  context: ServiceContext,
  work: (leadership: Leadership) => Promise<boolean>,
): Promise<void> {
  const { kube, settings, identity, name, log, signal } = context;
  const lease = new Lease(kube, {
    namespace: settings.leaseNamespace,
    name: `${settings.schedulerName}-${name}`,
    identity,
    durationSeconds: Math.ceil(settings.leaseDuration / 1000),
  });
  for (let first = true; !signal.aborted; first = false) {
    context.setPhase('starting');
    const acquired = await campaign(context, lease, first);
    if (!acquired) return;
    const leadership = new HeldLeadership(lease, acquired, context);
    log.debug({ epoch: leadership.epoch }, 'took the Lease');
    context.bus.serve(presenceOf(name), leadership.signal, () => ({ holder: identity }));
    context.setPhase('recovering');
    const clean = await work(leadership).catch(async (error: unknown) => {
      if (leadership.signal.aborted || signal.aborted) return false;
      await leadership.end({ release: true, clean: false });
      throw error;
    });
    await leadership.end({ release: signal.aborted, clean });
  }
}

class HeldLeadership implements Leadership {
  readonly epoch: number;
  readonly predecessor: Predecessor;
  private readonly ended = new AbortController();
  readonly signal = this.ended.signal;
  private readonly renewals: Promise<void>;
  private record;
  private renewedAt: number;

  constructor(
    private readonly lease: Lease,
    { record, predecessor, at }: AcquiredLease,
    private readonly context: ServiceContext,
  ) {
    this.record = record;
    this.renewedAt = at;
    this.epoch = epochOf(record);
    this.predecessor = predecessor;
    this.renewals = this.keepRenewing();
  }

  holds(): boolean {
    // Two thirds of the duration, as in client-go: we stop well before anyone may take over.
    const deadlineMs = (this.context.settings.leaseDuration * 2) / 3;
    if (performance.now() - this.renewedAt > deadlineMs) this.lose('the Lease was not renewed in time');
    return !this.signal.aborted;
  }

  async confirm(): Promise<void> {
    await this.lease.confirm(this.record).catch((error: unknown) => {
      if (error instanceof LeaseLostError) this.lose(error.message);
      throw error;
    });
  }

  async end({ release, clean }: { release: boolean; clean: boolean }): Promise<void> {
    const lost = this.signal.aborted;
    this.ended.abort();
    if (!release || lost) return;
    await this.renewals;
    await this.lease
      .release(this.record, clean)
      .then(() => this.context.bus.publish(vacancyOf(this.context.name), {}))
      .catch((error: unknown) => this.context.log.warn(`could not release the Lease: ${messageOf(error)}`));
  }

  private async keepRenewing(): Promise<void> {
    const intervalMs = Math.min(2000, this.context.settings.leaseDuration / 6);
    // A renewal may hang past the deadline, so the deadline has a timer of its own.
    const deadline = setInterval(() => this.holds(), 250);
    for (await sleep(intervalMs, this.signal); this.holds(); await sleep(intervalMs, this.signal)) {
      const sentAt = performance.now();
      try {
        this.record = await this.lease.renew(this.record, !this.context.bus.connected);
        this.renewedAt = sentAt;
      } catch (error) {
        if (error instanceof LeaseLostError) this.lose(error.message);
        else this.context.log.warn(`could not renew the Lease: ${messageOf(error)}`);
      }
    }
    clearInterval(deadline);
  }

  private lose(why: string): void {
    if (this.signal.aborted) return;
    this.context.log.warn(`no longer the leader: ${why}`);
    this.context.setPhase('starting');
    this.ended.abort(new LeaseLostError(why));
  }
}
