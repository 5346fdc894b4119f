import { msFromNow, now, sleep } from '@tender/async';
import type { Bus } from '@tender/bus';

const TICK_MS = 250;
/** A slower round trip means that hosts' messages are held up too. */
const MAX_ROUND_TRIP_MS = 500;
/** After an outage, hosts need this long to find NATS again. */
const SETTLE_MS = 3000;

/** Calls `tick` with the time during which the bus was healthy. Only that time counts as a host's silence. */
export async function monitorBusHealth(
  bus: Bus,
  signal: AbortSignal,
  tick: (healthyMs: number) => void,
): Promise<void> {
  // NATS may have started together with this relay.
  let unhealthyUntil = msFromNow(SETTLE_MS);
  while (!signal.aborted) {
    const startedAt = now();
    const echo =
      bus.connected &&
      bus.connection.flush().then(
        () => true,
        () => false,
      );
    await sleep(TICK_MS, signal);
    const answered = await Promise.race([echo, sleep(MAX_ROUND_TRIP_MS - TICK_MS).then(() => false)]);
    if (!answered) unhealthyUntil = msFromNow(SETTLE_MS);
    // A paused process receives nothing either, so a long iteration counts no more than a short one.
    if (!signal.aborted) tick(startedAt > unhealthyUntil ? TICK_MS : 0);
  }
}
