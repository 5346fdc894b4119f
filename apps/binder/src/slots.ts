/** A request that takes this long is stalled, perhaps by a webhook, and must not hold up other pods. */
const STALLED_MS = 1000;
/** So many requests at once are a burst, which counts as going on through lulls this short. */
const BURST_REQUESTS = 24;
const LULL_MS = 250;

/** Limits how many requests are under way, first come first served. */
export class Slots {
  private taken = 0;
  private crowdedAt = -Infinity;
  private readonly line: (() => void)[] = [];

  constructor(private readonly count: number) {}

  /** A trickle is no burst: whatever waited for one would be let through in drips, which cost the API server most. */
  get inBurst(): boolean {
    return this.isCrowded || (this.taken > 0 && performance.now() - this.crowdedAt < LULL_MS);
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

  /** Resolves when all who wait now have had their turn. */
  async available(): Promise<void> {
    await this.take();
    this.give();
  }

  private get isCrowded(): boolean {
    return this.taken >= Math.min(this.count, BURST_REQUESTS);
  }

  private take(): Promise<void> | undefined {
    if (this.taken >= this.count) return new Promise((resolve) => this.line.push(resolve));
    this.taken++;
    return undefined;
  }

  private give(): void {
    if (this.isCrowded) this.crowdedAt = performance.now();
    const next = this.line.shift();
    if (next) next();
    else this.taken--;
  }
}
