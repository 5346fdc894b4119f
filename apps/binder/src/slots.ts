/** A request that takes this long is stalled, perhaps by a webhook, and must not hold up other pods. */
const STALLED_MS = 1000;

/** Limits how many requests are under way, first come first served. */
export class Slots {
  private taken = 0;
  private readonly line: (() => void)[] = [];

  constructor(private readonly count: number) {}

  get busy(): boolean {
    return this.taken > 0;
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

  private take(): Promise<void> | undefined {
    if (this.taken >= this.count) return new Promise((resolve) => this.line.push(resolve));
    this.taken++;
    return undefined;
  }

  private give(): void {
    const next = this.line.shift();
    if (next) next();
    else this.taken--;
  }
}
