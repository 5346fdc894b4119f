import type { Audit } from './audit.js';

/** What one contender did in one run. A figure is absent where it does not apply or cannot be read. */
export interface Figures extends Audit {
  readonly podsPerSecond: number;
  readonly drainSeconds: number;
  readonly scheduledEvents?: number;
  /** From the start of the clock. */
  readonly lastEventSeconds?: number;
  readonly podsPerSecondWithEvents?: number;
  readonly cpuMsPerPod?: number;
  readonly peakMemoryMiB?: number;
  /** From creation to Binding, under a live load. */
  readonly p50Ms?: number;
  readonly p99Ms?: number;
  readonly idleP50Ms?: number;
  readonly idleP99Ms?: number;
  /** From launch to the start of the clock. */
  readonly startUpSeconds: number;
  readonly startUpCpuSeconds?: number;
}
