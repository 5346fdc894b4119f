import type { Unavailability } from '@tender/mesos';

/** In milliseconds since 1970. Nothing if there is no window, or it has passed. */
export function windowOf(
  unavailability: Unavailability | undefined,
  wallMs: number,
): { start: number } | undefined {
  if (!unavailability) return undefined;
  const start = Math.max(Math.floor(unavailability.start.nanoseconds / 1e6), 1);
  const length = (unavailability.duration?.nanoseconds ?? Infinity) / 1e6;
  return wallMs < start + length ? { start } : undefined;
}
