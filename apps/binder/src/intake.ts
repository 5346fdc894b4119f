import { every, sleep } from '@tender/async';
import { ACK_WAIT_MS, ClaimStream, type Delivery } from '@tender/bus';
import { RECOVERED } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { ServiceContext } from '@tender/service';

const REOPEN_MS = 500;
const FINISH_MS = 3000;

export interface IntakeOptions {
  readonly handle: (delivery: Delivery) => Promise<void>;
  /** Resolves when there is room for another order. */
  readonly available: () => Promise<void>;
}

/** Takes orders from the stream of whichever epoch is current, until shutdown. */
export async function takeOrders(
  { bus, log, signal }: ServiceContext,
  { handle, available }: IntakeOptions,
): Promise<void> {
  const stream = new ClaimStream(bus);
  const underWay = new Map<Delivery, Promise<void>>();
  every(ACK_WAIT_MS / 3, signal, () => underWay.forEach((_done, delivery) => delivery.stillWorking()));

  // Restart the pull only if its consumer was replaced. Otherwise an order in flight would wait for redelivery.
  let epoch = new AbortController();
  bus.subscribe(RECOVERED, signal, () => {
    const current = epoch;
    void stream.wasReplaced().then((replaced) => replaced && current.abort());
  });
  signal.addEventListener('abort', () => epoch.abort());

  while (!signal.aborted) {
    epoch = new AbortController();
    try {
      for await (const delivery of stream.deliveries(epoch.signal)) {
        const done = handle(delivery).then(() => {
          if (underWay.delete(delivery)) delivery.done();
        });
        underWay.set(delivery, done);
        await available();
      }
    } catch (error) {
      log.debug(`no stream of claims: ${messageOf(error)}`);
    }
    await sleep(REOPEN_MS, epoch.signal);
  }
  await Promise.race([Promise.all(underWay.values()), sleep(FINISH_MS)]);
  for (const delivery of underWay.keys()) delivery.giveBack();
  underWay.clear();
}
