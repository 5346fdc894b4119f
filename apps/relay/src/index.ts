import { EventRecorder } from '@tender/kube';
import { eventReadings, lead, observe, type Service } from '@tender/service';
import { checkMesosSettings } from './mesos/index.js';
import { serveTerm } from './serve-term.js';
import { SETTINGS } from './settings.js';

export { checkMesosSettings, tearDownFramework } from './mesos/index.js';

const EVENT_FLUSH_MS = 2000;

export const relayService: Service<typeof SETTINGS> = {
  name: 'relay',
  settings: SETTINGS,
  async run(context) {
    const { kube, log, meter, settings, signal } = context;
    checkMesosSettings(settings);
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
