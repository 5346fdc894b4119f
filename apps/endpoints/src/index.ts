import { EventRecorder } from '@tender/kube';
import {
  aborted,
  eventReadings,
  leadOncePermitted,
  observe,
  type Reading,
  type Service,
} from '@tender/service';
import { Publisher } from './publisher.js';
import { Telemetry } from './telemetry.js';
import { ALWAYS_WATCHED, Watches } from './watches.js';

const EVENT_FLUSH_MS = 2000;

export const endpointsService: Service<Record<string, never>> = {
  name: 'endpoints',
  settings: {},
  async run(context) {
    const { kube, log, meter, settings } = context;
    const events = new EventRecorder(kube, {
      controller: settings.schedulerName,
      log,
      shouldYield: () => false,
    });
    const telemetry = new Telemetry(context);
    observe(meter, context.signal, eventReadings('endpoints', events));
    await leadOncePermitted(context, ALWAYS_WATCHED, async (term) => {
      const signal = AbortSignal.any([context.signal, term.signal]);
      const publisher = new Publisher(context, term, signal, telemetry, events);
      observe(meter, signal, readingsOf(publisher));
      await new Watches(context, publisher, signal).start();
      if (!signal.aborted) context.setPhase('active');
      await aborted(signal);
      return true;
    });
    await events.close(EVENT_FLUSH_MS);
  },
};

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
