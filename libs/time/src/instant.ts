declare const MONOTONIC: unique symbol;

/**
 * A reading of this process's monotonic clock, for deadlines and durations. To the compiler it is no number, so it
 * cannot be mixed with wall time, which is a Date or milliseconds since 1970. Instants compare with `<` and `>`.
 */
export interface Instant {
  readonly [MONOTONIC]: true;
}

/** What pure code is given in place of the real clocks. */
export interface Clock {
  now(): Instant;
  /** Milliseconds since 1970, to compare with the times in objects. It can jump. */
  wallMs(): number;
}

/** Only for a clock's implementation. */
export const instantAt = (ms: number) => ms as unknown as Instant;
const msOf = (instant: Instant) => instant as unknown as number;

export const NEVER = instantAt(Infinity);
export const LONG_AGO = instantAt(-Infinity);

export const addMs = (instant: Instant, ms: number) => instantAt(msOf(instant) + ms);
/** Negative if `to` is the earlier one. */
export const msBetween = (from: Instant, to: Instant) => msOf(to) - msOf(from);
export const earlier = (a: Instant, b: Instant) => (a < b ? a : b);
export const later = (a: Instant, b: Instant) => (a > b ? a : b);
