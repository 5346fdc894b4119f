import type { Outcome } from './pass.js';

/**
 * As long as kube-controller-manager waits. An API server that has not yet heard of the deletion still admits
 * creates, and those that were admitted may not be stored yet.
 */
export const SETTLE_MS = 5000;

const FIRST_DELAY_MS = 250;
const MAX_DELAY_MS = { waiting: 8000, failed: 30_000 };

/** When one namespace gets its passes. It has no clock. */
export class Pace {
  last?: Outcome;
  private repeats = 0;
  private readonly settlesAt: number;

  constructor(seenAt: number) {
    this.settlesAt = seenAt + SETTLE_MS;
  }

  settledAt(now: number): number | undefined {
    return now >= this.settlesAt ? this.settlesAt : undefined;
  }

  /** Whether the last pass ended otherwise than the one before it. */
  get isNews(): boolean {
    return this.repeats === 0;
  }

  /** Gives the time of the next pass, if one is needed. */
  record(outcome: Outcome, startedAt: number, now: number): number | undefined {
    const { kind, reason } = outcome;
    // An error's text may differ each time, which is no progress.
    const same = kind === this.last?.kind && (kind === 'failed' || reason === this.last.reason);
    this.repeats = same ? this.repeats + 1 : 0;
    this.last = outcome;
    if (kind !== 'waiting' && kind !== 'failed') return undefined;
    const retryAt = now + Math.min(FIRST_DELAY_MS * 2 ** this.repeats, MAX_DELAY_MS[kind]);
    if (startedAt >= this.settlesAt) return retryAt;
    return kind === 'failed' ? Math.min(retryAt, this.settlesAt) : this.settlesAt;
  }
}
