import { setImmediate } from 'node:timers/promises';
import type { Notifier } from '@tender/async';
import type { Bus } from '@tender/bus';
import { MAX_WAKE, WAKE } from '@tender/contracts';
import { now } from '@tender/service';
import type { Ledger } from './ledger.js';

/** After a review, the next waits this many times as long as it took: reviews get a fifth of the time at most. */
const REVIEW_REST = 4;
const MAX_SLEEP_MS = 1000;

/** Tells the queue which pods to ask about again, as the ledger changes. */
export async function sendWakes(
  bus: Bus,
  ledger: Ledger,
  ledgerChanged: Notifier,
  signal: AbortSignal,
): Promise<void> {
  let nextReviewAt = 0;
  while (!signal.aborted) {
    const startedAt = now();
    const review = startedAt >= nextReviewAt;
    for (const { cause, uids } of ledger.wakes.take({ review }, startedAt)) {
      while (uids.length > 0) bus.publish(WAKE, { cause, uids: uids.splice(0, MAX_WAKE) });
    }
    const endedAt = now();
    if (review) nextReviewAt = endedAt + (endedAt - startedAt) * REVIEW_REST;
    await ledgerChanged.wait(
      ledger.waiting.needsReview ? Math.max(nextReviewAt - endedAt, 0) : MAX_SLEEP_MS,
      signal,
    );
    // Lets the changes that arrived together be reviewed together.
    await setImmediate();
  }
}
