import type { EventRecorder } from '@tender/kube';
import { lead, withEvents, type Service } from '@tender/service';
import { Dispatcher } from './dispatcher.js';

export const queueService: Service<Record<string, never>> = {
  name: 'queue',
  settings: {},
  run(context) {
    let dispatcher: Dispatcher | undefined;
    const dispatch = (events: EventRecorder) =>
      lead(context, async (leadership) => {
        dispatcher = new Dispatcher(context, leadership, events);
        await dispatcher.run();
        return true;
      });
    return withEvents(context, dispatch, { shouldYield: () => !!dispatcher?.queue.count('claimed') });
  },
};
