import { retryDelayMs } from './backoff.js';

export interface WorkQueueOptions<Key> {
  readonly concurrency: number;
  readonly signal: AbortSignal;
  /** Brings the key up to date. If it throws, the key is tried again after a delay. */
  readonly work: (key: Key) => Promise<void>;
  readonly onError: (error: unknown, key: Key) => void;
}

/** Runs keys in order of arrival. A key added while it runs is run once more, never concurrently. */
export class WorkQueue<Key> {
  private readonly dirty = new Set<Key>();
  private readonly running = new Set<Key>();
  private readonly failures = new Map<Key, number>();

  constructor(private readonly options: WorkQueueOptions<Key>) {}

  get size(): number {
    return this.dirty.size + this.running.size;
  }

  add(key: Key): void {
    this.dirty.add(key);
    this.pump();
  }

  private pump(): void {
    const { concurrency, signal } = this.options;
    for (const key of this.dirty) {
      if (this.running.size >= concurrency || signal.aborted) return;
      if (this.running.has(key)) continue;
      this.dirty.delete(key);
      this.running.add(key);
      void this.run(key);
    }
  }

  private async run(key: Key): Promise<void> {
    try {
      await this.options.work(key);
      this.failures.delete(key);
    } catch (error) {
      if (this.options.signal.aborted) return;
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      this.options.onError(error, key);
      setTimeout(() => this.add(key), retryDelayMs(error, failures)).unref();
    } finally {
      this.running.delete(key);
      this.pump();
    }
  }
}
