import { aborted } from '@tender/async';
import type { EventRecorder } from '@tender/kube';
import { lead, observe, withEvents, type Reading, type Service, type ServiceContext } from '@tender/service';
import { Publisher } from './publisher.js';
import { Telemetry } from './telemetry.js';
import { Watches } from './watches.js';

export const endpointsService: Service<Record<string, never>> = {
  name: 'endpoints',
  settings: {},
  // It may be what publishes the endpoints of NATS, and of the DNS that names it.
  startsWithoutBus: true,
  run: (context) => withEvents(context, (events) => serve(context, events)),
};

async function serve(context: ServiceContext, events: EventRecorder): Promise<void> {
  const telemetry = new Telemetry(context);
  await lead(context, async (leadership) => {
    const signal = AbortSignal.any([context.signal, leadership.signal]);
    const publisher = new Publisher(context, leadership, signal, telemetry, events);
    observe(context.meter, signal, readingsOf(publisher));
    await new Watches(context, publisher, signal).start();
    if (!signal.aborted) context.setPhase('active');
    await aborted(signal);
    return true;
  });
}

function readingsOf(publisher: Publisher): Reading[] {
  return [
    {
      name: 'tender_endpoints_services',
      description: 'Services whose pods Tender follows',
      read: (report) => report(publisher.directory.selecting),
    },
    {
      name: 'tender_endpoints_pods',
      description: 'Pods of which a record is kept',
      read: (report) => report(publisher.directory.podCount),
    },
    {
      name: 'tender_endpoints_queued',
      description: 'Reviews of a Service that wait or are under way',
      read: (report) => report(publisher.queued),
    },
  ];
}
