import { msSince, now } from '@tender/async';
import { LONG_AGO } from '@tender/time';

/** A request that takes this long is stalled, perhaps by a webhook, and must not hold up other pods. */
const STALLED_MS = 1000;
/** This many requests at once are a burst. It ends after a gap of `BURST_GAP_MS`. */
const BURST_REQUESTS = 24;
const BURST_GAP_MS = 250;
const MAX_QUEUED_AT_ONCE = 32;

/** Limits how many requests are under way, first come first served. */
export class Semaphore {
  private taken = 0;
  private crowdedAt = LONG_AGO;
  private readonly waiters: (() => void)[] = [];

  constructor(private readonly count: number) {}

  /** Events are deferred only under load, because etcd writes them more cheaply in batches. */
  get inBurst(): boolean {
    return this.isCrowded || (this.taken > 0 && msSince(this.crowdedAt) < BURST_GAP_MS);
  }

  async run<T>(request: () => Promise<T>): Promise<T> {
    await this.take();
    let held = true;
    const release = () => {
      if (held) this.give();
      held = false;
    };
    const timer = setTimeout(release, STALLED_MS);
    try {
      return await request();
    } finally {
      clearTimeout(timer);
      release();
    }
  }

  /** Queues only a few of the requests at a time, so that a large gang does not stand before everyone else. */
  async runEach<T>(items: readonly T[], request: (item: T) => Promise<void>): Promise<void> {
    const started = [];
    for (const item of items) {
      if (started.length > 0 && started.length % MAX_QUEUED_AT_ONCE === 0) await this.available();
      started.push(this.run(() => request(item)));
    }
    await Promise.all(started);
  }

  /** Resolves once every request that is queued now has started. */
  async available(): Promise<void> {
    await this.take();
    this.give();
  }

  private get isCrowded(): boolean {
    return this.taken >= Math.min(this.count, BURST_REQUESTS);
  }

  private take(): Promise<void> | undefined {
    if (this.taken >= this.count) return new Promise((resolve) => this.waiters.push(resolve));
    this.taken++;
    return undefined;
  }

  private give(): void {
    if (this.isCrowded) this.crowdedAt = now();
    const next = this.waiters.shift();
    if (next) next();
    else this.taken--;
  }
}
