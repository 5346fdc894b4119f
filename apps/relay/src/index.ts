import { EventRecorder } from '@tender/kube';
import { eventReadings, lead, observe, type Service } from '@tender/service';
import { serveTerm } from './serve-term.js';
import { SETTINGS } from './settings.js';

const EVENT_FLUSH_MS = 2000;

export const relayService: Service<typeof SETTINGS> = {
  name: 'relay',
  settings: SETTINGS,
  async run(context) {
    const { kube, log, meter, settings, signal } = context;
    const events = new EventRecorder(kube, {
      controller: settings.schedulerName,
      log,
      shouldYield: () => false,
    });
    observe(meter, signal, eventReadings('relay', events));
    await lead(context, (term) => serveTerm(context, term, events));
    await events.close(EVENT_FLUSH_MS);
  },
};
