import { Bus } from '@tender/bus';
import type { TestCluster } from '@tender/harness';
import { createLogger } from '@tender/service';
import { onTestFinished } from 'vitest';

/** Joins the cluster's bus as one more service would, until the test ends. */
export async function joinBus({ nats }: TestCluster): Promise<Bus> {
  const bus = await Bus.connect({
    ...nats,
    schedulerName: 'tender',
    clientName: 'test',
    log: createLogger('silent'),
  });
  onTestFinished(() => bus.close());
  return bus;
}
