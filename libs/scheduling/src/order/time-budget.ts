import { msBetween, type Clock, type Instant } from '@tender/time';

/** Allows some work a share of the time, and a burst above it. */
export class TimeBudget {
  private balanceMs: number;
  private countedAt: Instant;

  constructor(
    private readonly clock: Clock,
    private readonly share: number,
    private readonly burstMs: number,
  ) {
    this.balanceMs = burstMs;
    this.countedAt = clock.now();
  }

  /** It is negative after work that took more than was left. */
  get leftMs(): number {
    const now = this.clock.now();
    this.balanceMs = Math.min(this.balanceMs + msBetween(this.countedAt, now) * this.share, this.burstMs);
    this.countedAt = now;
    return this.balanceMs;
  }

  /** The debt is never more than a burst, so long work does not shut out later work for long. */
  spend(ms: number): void {
    this.balanceMs = Math.max(this.leftMs - ms, -this.burstMs);
  }
}
