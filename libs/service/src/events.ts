import { EventRecorder } from '@tender/kube';
import { observe } from './metrics.js';
import type { ServiceContext } from './service.js';

interface EventOptions {
  /** How long the events that are left may take, once the work has ended. */
  readonly flushMs?: number;
  /** While this is true, events leave the API server to more urgent writes. */
  readonly shouldYield?: () => boolean;
}

/** Gives the service's work a recorder of Kubernetes events, whose counts become metrics. */
export async function withEvents(
  { name, kube, log, meter, settings, signal }: ServiceContext,
  work: (events: EventRecorder) => Promise<void>,
  { flushMs = 2000, shouldYield = () => false }: EventOptions = {},
): Promise<void> {
  const events = new EventRecorder(kube, { controller: settings.schedulerName, log, shouldYield });
  observe(meter, signal, [
    {
      name: `tender_${name}_events_queued`,
      description: 'Kubernetes events that are not written yet',
      read: (report) => report(events.size),
    },
    {
      name: `tender_${name}_events_total`,
      description: 'Kubernetes events, by outcome',
      kind: 'counter',
      read: (report) => {
        report(events.written, { outcome: 'written' });
        report(events.dropped, { outcome: 'dropped' });
      },
    },
  ]);
  await work(events);
  await events.close(flushMs);
}
