const MIN_OPEN = 32;
const MAX_OPEN = 4096;
const SECOND_MS = 1000;
/** A claim this old is held up by something of its own, and must not hold up the rest. */
const STALLED_MS = 3000;

/** Keeps the open claims to about a second of binding, so that a late pod of high priority still goes first. */
export class ClaimWindow {
  /** When each claim was made, oldest first. */
  private readonly open = new Map<string, number>();
  /** When the last second's claims were bound, oldest first. */
  private readonly boundAt: number[] = [];

  opened(uid: string, now: number): void {
    this.open.set(uid, now);
  }

  closed(uid: string, bound: boolean, now: number): void {
    this.open.delete(uid);
    if (bound && this.boundAt.push(now) > MAX_OPEN) this.boundAt.shift();
  }

  /** How many claims may be made now. */
  room(now: number): number {
    for (const [uid, at] of this.open) {
      if (now - at < STALLED_MS) break;
      this.open.delete(uid);
    }
    return this.limit(now) - this.open.size;
  }

  /** Whether there is room enough to be worth a reply to a batch of this size. */
  admits(pods: number, now: number): boolean {
    return this.room(now) >= Math.min(pods, this.limit(now) / 4);
  }

  private limit(now: number): number {
    while (now - (this.boundAt[0] ?? now) > SECOND_MS) this.boundAt.shift();
    return Math.max(MIN_OPEN, this.boundAt.length);
  }
}
