import { bucketOfLatency, LATENCY_BUCKETS } from '@tender/contracts';
import { msBetween, type Clock } from '@tender/time';
import type { PodRecord } from '../ledger/pod-directory.js';

/** Counts this scheduler's pods as they are bound, by how long they took. */
export class BindingCounts {
  readonly byLatency = Array.from({ length: LATENCY_BUCKETS }, () => 0);

  constructor(
    private readonly schedulerName: string,
    private readonly clock: Clock,
  ) {}

  add({ scheduler, arrivedAt, createdAt }: PodRecord): void {
    if (scheduler !== this.schedulerName) return;
    const { clock } = this;
    const ms =
      arrivedAt === undefined ? clock.wallMs() - Date.parse(createdAt) : msBetween(arrivedAt, clock.now());
    const bucket = bucketOfLatency(ms);
    this.byLatency[bucket] = (this.byLatency[bucket] ?? 0) + 1;
  }
}
