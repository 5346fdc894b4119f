import { EventRecorder } from '@tender/kube';
import type { ServiceContext } from '../service.js';
import { observe } from './metrics.js';

interface EventOptions {
  /** How long to keep writing queued events after the work has ended. */
  readonly flushMs?: number;
  /** While this is true, events are deferred in favour of more urgent writes. */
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
