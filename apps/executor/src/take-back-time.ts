/** For the last statuses to reach the relay, and for its answer. */
const MARGIN_MS = 5000;

/** When to begin so as to be done by `until`, and how long pods then get. A short loan spends at most a third on it. */
export function takeBackTime(
  until: number,
  stopTimeoutMs: number,
  wallMs: number,
): { at: number; stopMs: number } {
  const usual = stopTimeoutMs + MARGIN_MS;
  const lead = Math.min(usual, Math.max(until - wallMs, 0) / 3);
  return { at: until - lead, stopMs: (stopTimeoutMs * lead) / usual };
}
