import { EventRecorder } from '@tender/kube';
import { eventReadings, lead, observe, type Service } from '@tender/service';
import { Dispatcher } from './dispatcher.js';

const EVENT_FLUSH_MS = 2000;

export const queueService: Service<Record<string, never>> = {
  name: 'queue',
  settings: {},
  async run(context) {
    const { kube, log, meter, settings, signal } = context;
    let dispatcher: Dispatcher | undefined;
    const events = new EventRecorder(kube, {
      controller: settings.schedulerName,
      log,
      shouldYield: () => !!dispatcher?.queue.count('claimed'),
    });
    observe(meter, signal, eventReadings('queue', events));
    await lead(context, async (term) => {
      dispatcher = new Dispatcher(context, term, events);
      await dispatcher.run();
      return true;
    });
    await events.close(EVENT_FLUSH_MS);
  },
};
