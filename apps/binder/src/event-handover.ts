import { LEFT_EVENTS, MAX_EVENTS_A_MESSAGE } from '@tender/contracts';
import type { EventRecorder } from '@tender/kube';
import type { ServiceContext } from '@tender/service';

const TIMEOUT_MS = 1000;

export function acceptHandedOverEvents({ bus, signal }: ServiceContext, recorder: EventRecorder): void {
  bus.serve(LEFT_EVENTS, signal, ({ events }) => {
    for (const { event, at } of events) recorder.record(event, at);
    return {};
  });
}

/** After a burst there are more unwritten events than a stop has time for. What no binder takes stays here. */
export async function handOverEvents({ bus }: ServiceContext, recorder: EventRecorder): Promise<void> {
  while (recorder.size > 0) {
    const events = recorder.take(MAX_EVENTS_A_MESSAGE);
    try {
      await bus.request(LEFT_EVENTS, { events }, { timeoutMs: TIMEOUT_MS });
    } catch {
      // If it was taken after all, the API server refuses the repeat.
      for (const { event, at } of events) recorder.record(event, at);
      return;
    }
  }
}
