import { setTimeout as sleep } from 'node:timers/promises';
import type { CoreV1Event, CoreV1EventList } from '@kubernetes/client-node';
import { listAll, type KubeClient } from '@tender/kube';
import type { Stored } from '@tender/kube-model';
import { EVENTS_PATH } from '../objects.js';

const POLL_MS = 100;
const QUIET_MS = 1000;
/** Longer than either scheduler waits before it retries an event. */
const QUIET_IF_SHORT_MS = 15_000;
const DEADLINE_MS = 600_000;

/**
 * Waits for events to stop coming, and gives what `read` said when the last one was noticed. It polls a
 * count, because a watch would take CPU from whichever contender writes its events on the clock.
 */
export async function atLastEvent<Reading>(
  kube: KubeClient,
  expected: number,
  read: () => Reading,
  signal: AbortSignal,
): Promise<Reading> {
  const deadline = performance.now() + DEADLINE_MS;
  const look = async () => ({
    count: await countEvents(kube, signal),
    at: performance.now(),
    reading: read(),
  });
  let last = await look();
  while (performance.now() - last.at < (last.count < expected ? QUIET_IF_SHORT_MS : QUIET_MS)) {
    if (performance.now() > deadline) throw new Error(`events kept coming for ${DEADLINE_MS / 1000} s`);
    await sleep(POLL_MS, undefined, { signal });
    const current = await look();
    if (current.count > last.count) last = current;
  }
  return last.reading;
}

/** A repeated event counts once, so that it cannot hide a missing one. */
export async function countScheduledPods(kube: KubeClient): Promise<number> {
  const events = await listAll<Stored<CoreV1Event>>(kube, EVENTS_PATH, { fieldSelector: 'reason=Scheduled' });
  return new Set(events.map(({ involvedObject }) => involvedObject.uid)).size;
}

async function countEvents(kube: KubeClient, signal: AbortSignal): Promise<number> {
  const { items, metadata } = await kube.get<CoreV1EventList>(EVENTS_PATH, { query: { limit: 1 }, signal });
  return items.length + (metadata?.remainingItemCount ?? 0);
}
