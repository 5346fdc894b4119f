import { LONG_AGO, msBetween, type Instant } from '@tender/time';

/** So that a burst of pods causes only one REVIVE. */
const MIN_REVIVE_INTERVAL_MS = 1000;
/** Offers that were declined at different times also return at different times, and a gang needs them together. */
const MAX_REVIVE_INTERVAL_MS = 30_000;

/** Suppresses offers while no opted-in pod is pending, and revives them when one is. No clock, no I/O. */
export class OfferSuppression {
  suppressed = false;
  private readonly waiting = new Set<string>();
  private hasNewPod = false;
  private wantedAt = LONG_AGO;
  private revivedAt = LONG_AGO;

  constructor(private readonly suppressAfterMs: number) {}

  observePod(uid: string, waits: boolean): void {
    this.hasNewPod ||= waits && !this.waiting.has(uid);
    if (waits) this.waiting.add(uid);
    else this.waiting.delete(uid);
  }

  /** A subscription starts unsuppressed and without filters, which also shows every agent once. */
  subscribed(now: Instant): void {
    Object.assign(this, { suppressed: false, hasNewPod: false, wantedAt: now, revivedAt: now });
  }

  takeCall(now: Instant): 'REVIVE' | 'SUPPRESS' | undefined {
    if (this.waiting.size === 0) {
      if (this.suppressed || msBetween(this.wantedAt, now) < this.suppressAfterMs) return undefined;
      this.suppressed = true;
      return 'SUPPRESS';
    }
    this.wantedAt = now;
    const interval = this.hasNewPod ? MIN_REVIVE_INTERVAL_MS : MAX_REVIVE_INTERVAL_MS;
    if (!this.suppressed && msBetween(this.revivedAt, now) < interval) return undefined;
    this.subscribed(now);
    return 'REVIVE';
  }
}
