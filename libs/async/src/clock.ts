import { addMs, instantAt, msBetween, type Clock, type Instant } from '@tender/time';

export const now = (): Instant => instantAt(performance.now());
export const msFromNow = (ms: number) => addMs(now(), ms);
export const msSince = (instant: Instant) => msBetween(instant, now());
export const msUntil = (instant: Instant) => msBetween(now(), instant);

/** The only way from the monotonic clock to the wall clock. */
export const dateOf = (instant: Instant) => new Date(Date.now() - Math.round(msSince(instant)));

export const SYSTEM_CLOCK: Clock = { now, wallMs: () => Date.now() };
