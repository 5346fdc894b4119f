import type { EventRecorder } from '@tender/kube';
import { integer, withEvents, type Service, type ServiceContext, type SettingTable } from '@tender/service';
import { Binder } from './binder.js';
import { acceptHandedOverEvents, handOverEvents } from './event-handover.js';
import { takeOrders } from './intake.js';
import { Semaphore } from './semaphore.js';

const EVENT_FLUSH_MS = 10_000;

const SETTINGS = {
  bindConcurrency: {
    value: 'n',
    description: 'how many Bindings one binder posts at once',
    schema: integer(1, 1024),
    default: '64',
  },
} satisfies SettingTable;

export const binderService: Service<typeof SETTINGS> = {
  name: 'binder',
  settings: SETTINGS,
  run(context) {
    const semaphore = new Semaphore(context.settings.bindConcurrency);
    return withEvents(context, (events) => serve(context, semaphore, events), {
      flushMs: EVENT_FLUSH_MS,
      shouldYield: () => semaphore.inBurst,
    });
  },
};

async function serve(context: ServiceContext, semaphore: Semaphore, events: EventRecorder): Promise<void> {
  const abandon = new AbortController();
  const binder = new Binder(context, semaphore, events, abandon.signal);
  acceptHandedOverEvents(context, events);
  context.setPhase('active');
  await takeOrders(context, {
    handle: (delivery) => binder.carryOut(delivery),
    available: () => semaphore.available(),
  });
  abandon.abort();
  await handOverEvents(context, events);
}
