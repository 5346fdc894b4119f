import { median } from '../statistics.js';

export const MAX_RISE = 1.1;

/** Compares the last quarter of the samples with the second. The first is left for the heap and caches to fill. */
export function judgeFlatness(samples: readonly number[]) {
  const quarter = (index: number) =>
    median(samples.slice((index * samples.length) / 4, ((index + 1) * samples.length) / 4));
  const [earlyMiB, lateMiB] = [quarter(1), quarter(3)];
  return earlyMiB && lateMiB ? { earlyMiB, lateMiB, flat: lateMiB <= earlyMiB * MAX_RISE } : undefined;
}
