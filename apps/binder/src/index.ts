import type { EventRecorder } from '@tender/kube';
import { integer, withEvents, type Service, type ServiceContext, type SettingTable } from '@tender/service';
import { Binder } from './binder.js';
import { takeOrders } from './intake.js';
import { adoptLeftEvents, leaveEvents } from './left-events.js';
import { Slots } from './slots.js';

const EVENT_FLUSH_MS = 10_000;

const SETTINGS = {
  bindConcurrency: {
    value: 'n',
    description: 'how many Bindings one binder posts at once',
    schema: integer(1, 1024),
    default: '32',
  },
} satisfies SettingTable;

export const binderService: Service<typeof SETTINGS> = {
  name: 'binder',
  settings: SETTINGS,
  run(context) {
    const slots = new Slots(context.settings.bindConcurrency);
    return withEvents(context, (events) => serve(context, slots, events), {
      flushMs: EVENT_FLUSH_MS,
      shouldYield: () => slots.inBurst,
    });
  },
};

async function serve(context: ServiceContext, slots: Slots, events: EventRecorder): Promise<void> {
  const abandon = new AbortController();
  const binder = new Binder(context, slots, events, abandon.signal);
  adoptLeftEvents(context, events);
  context.setPhase('active');
  await takeOrders(context, {
    handle: (delivery) => binder.carryOut(delivery),
    available: () => slots.available(),
  });
  abandon.abort();
  await leaveEvents(context, events);
}
