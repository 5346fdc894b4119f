/** Milliseconds since 1970 that never jump, so they serve both for deadlines and beside an object's times. */
export const now = () => performance.timeOrigin + performance.now();
