import { z } from 'zod';
import type { OnInvalidMessage } from './errors.js';
import { ExecutorEvent } from './executor-messages.js';
import { listOf, MesosOffer } from './objects.js';
import { readRecords } from './record-io.js';
import { SchedulerEvent } from './scheduler-messages.js';

const Typed = z.looseObject({ type: z.string().default('UNKNOWN') });
type Typed = z.infer<typeof Typed>;

const UnreadOffers = z.object({ offers: z.object({ offers: listOf(z.unknown()) }) });

export async function* readSchedulerEvents(
  chunks: AsyncIterable<Uint8Array>,
  onInvalidMessage: OnInvalidMessage,
): AsyncGenerator<SchedulerEvent, void> {
  for await (const raw of knownEvents(chunks, SchedulerEvent.options, onInvalidMessage)) {
    const event =
      raw.type === 'OFFERS'
        ? readOffers(raw, onInvalidMessage)
        : read(SchedulerEvent, raw, `${raw.type} event`, onInvalidMessage);
    if (event) yield event;
  }
}

export async function* readExecutorEvents(
  chunks: AsyncIterable<Uint8Array>,
  onInvalidMessage: OnInvalidMessage,
): AsyncGenerator<ExecutorEvent, void> {
  for await (const raw of knownEvents(chunks, ExecutorEvent.options, onInvalidMessage)) {
    const event = read(ExecutorEvent, raw, `${raw.type} event`, onInvalidMessage);
    if (event) yield event;
  }
}

async function* knownEvents(
  chunks: AsyncIterable<Uint8Array>,
  kinds: readonly { shape: { type: { value: string } } }[],
  onInvalidMessage: OnInvalidMessage,
): AsyncGenerator<Typed, void> {
  const known = new Set(kinds.map((kind) => kind.shape.type.value));
  for await (const record of readRecords(chunks)) {
    let json: unknown;
    try {
      json = JSON.parse(record.toString());
    } catch {
      // The parser's own message quotes the record, which may hold a secret.
      onInvalidMessage(`a record of ${record.length} bytes is not JSON`);
      continue;
    }
    const event = read(Typed, json, 'event', onInvalidMessage);
    if (event && known.has(event.type)) yield event;
  }
}

function readOffers(raw: Typed, onInvalidMessage: OnInvalidMessage): SchedulerEvent | undefined {
  const unread = read(UnreadOffers, raw, 'OFFERS event', onInvalidMessage);
  const offers = unread?.offers.offers.flatMap(
    (offer) => read(MesosOffer, offer, 'offer', onInvalidMessage) ?? [],
  );
  return offers && { type: 'OFFERS', offers: { offers } };
}

function read<Value>(
  schema: z.ZodType<Value>,
  raw: unknown,
  what: string,
  onInvalidMessage: OnInvalidMessage,
): Value | undefined {
  const { data, error } = schema.safeParse(raw);
  const issue = error?.issues[0];
  if (issue)
    onInvalidMessage(
      `unreadable ${what}: ${[issue.path.join('.'), issue.message].filter(Boolean).join(': ')}`,
    );
  return data;
}
