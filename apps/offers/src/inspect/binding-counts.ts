import { bucketOfLatency, LATENCY_BUCKETS } from '@tender/contracts';
import type { PodRecord } from './pod-directory.js';

/** Counts this scheduler's pods as they are bound, by how long they took. */
export class BindingCounts {
  readonly byLatency = Array.from({ length: LATENCY_BUCKETS }, () => 0);

  constructor(private readonly schedulerName: string) {}

  add({ scheduler, arrivedAt, createdAt }: PodRecord, boundAt: number): void {
    if (scheduler !== this.schedulerName) return;
    const bucket = bucketOfLatency(boundAt - (arrivedAt ?? Date.parse(createdAt)));
    this.byLatency[bucket] = (this.byLatency[bucket] ?? 0) + 1;
  }
}
