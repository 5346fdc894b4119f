const LONGEST_TIMER_MS = 2 ** 31 - 1;

export type Cancel = () => void;

/** Timers that all end with the double. */
export class Timers {
  private readonly pending = new Set<NodeJS.Timeout>();
  private stopped = false;

  /** A framework may name any time, such as a negative failover timeout. */
  after(ms: number, action: () => void): Cancel {
    if (this.stopped) return () => undefined;
    const cancel = () => {
      clearTimeout(timer);
      this.pending.delete(timer);
    };
    const timer = setTimeout(
      () => {
        cancel();
        action();
      },
      Math.min(Math.max(ms, 0), LONGEST_TIMER_MS),
    );
    this.pending.add(timer);
    return cancel;
  }

  every(ms: number, action: () => void): Cancel {
    const tick = () => {
      cancel = this.after(ms, tick);
      action();
    };
    let cancel = this.after(ms, tick);
    return () => cancel();
  }

  /** Never resolves once the double has stopped. */
  wait(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  stop(): void {
    this.stopped = true;
    for (const timer of this.pending) clearTimeout(timer);
  }
}
