import {
  AckPolicy,
  DiscardPolicy,
  jetstream,
  JetStreamApiCodes,
  JetStreamApiError,
  RetentionPolicy,
  StorageType,
  type JetStreamClient,
  type JsMsg,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Span } from '@opentelemetry/api';
import { CLAIMS, subjectToken, type Order } from '@tender/contracts';
import type { Bus } from './bus.js';
import { decode, encode, headersFor } from './codec.js';

const CONSUMER = 'binders';
/** A binder that says nothing about an order for this long has it taken away. */
export const ACK_WAIT_MS = 5000;
/** Few, so that a busy binder does not sit on orders that another could take. */
const PREFETCH = 4;
const MAX_STREAM_BYTES = 256 * 1024 * 1024;

export interface Delivery {
  readonly order: Order;
  /** Whether some binder has had this order before. */
  readonly repeated: boolean;
  stillWorking(): void;
  done(): void;
}

/** The JetStream work queue from the ledger to the binders. It is only transport: losing it loses no pod. */
export class ClaimStream {
  private readonly name: string;
  private readonly client: JetStreamClient;

  constructor(private readonly bus: Bus) {
    this.name = `tender_${subjectToken(bus.options.schedulerName)}_claims`;
    this.client = jetstream(bus.connection);
  }

  /** Drops every earlier order. With only this epoch's subject, an earlier leader cannot append. */
  async recreate(epoch: number): Promise<void> {
    const manager = await this.client.jetstreamManager(false);
    await manager.streams.delete(this.name).catch(ignoreMissing);
    await manager.streams.add({
      name: this.name,
      subjects: [this.subject(epoch)],
      retention: RetentionPolicy.Workqueue,
      storage: StorageType.File,
      discard: DiscardPolicy.New,
      max_bytes: MAX_STREAM_BYTES,
      duplicate_window: nanos(30_000),
    });
    await manager.consumers.add(this.name, {
      durable_name: CONSUMER,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ACK_WAIT_MS),
      // The ledger limits open claims. A second limit would let slow orders block the rest.
      max_ack_pending: -1,
    });
  }

  /** The epoch whose orders can reach a binder, or nothing if the stream or its consumer has gone. */
  async epoch(): Promise<number | undefined> {
    const manager = await this.client.jetstreamManager(false);
    const stream = await manager.streams.info(this.name).catch(ignoreMissing);
    const consumer = stream && (await manager.consumers.info(this.name, CONSUMER).catch(ignoreMissing));
    return consumer && Number(stream.config.subjects[0]?.split('.').at(-1));
  }

  /** Safe to repeat with the same `id`. After an error the order may still arrive. */
  async append(epoch: number, id: string, order: Order, span?: Span): Promise<void> {
    await this.client.publish(this.subject(epoch), encode(CLAIMS.version, order), {
      msgID: id,
      headers: headersFor(span),
    });
  }

  /** Orders as they come, until the signal aborts. It throws if the stream is missing or goes. */
  async *deliveries(signal: AbortSignal): AsyncGenerator<Delivery> {
    const consumer = await this.client.consumers.get(this.name, CONSUMER);
    const messages = await consumer.consume({
      max_messages: PREFETCH,
      expires: 5000,
      abort_on_missing_resource: true,
    });
    const stop = () => messages.stop();
    signal.addEventListener('abort', stop);
    try {
      if (signal.aborted) return;
      for await (const message of messages) {
        const delivery = this.open(message);
        if (delivery) yield delivery;
      }
    } finally {
      signal.removeEventListener('abort', stop);
      stop();
    }
  }

  private open(message: JsMsg): Delivery | undefined {
    const whileOpen = (send: () => void) => () => {
      if (!this.bus.connection.isClosed()) send();
    };
    try {
      return {
        order: decode(CLAIMS.message, CLAIMS.version, message),
        repeated: message.redelivered,
        stillWorking: whileOpen(() => message.working()),
        done: whileOpen(() => message.ack()),
      };
    } catch (error) {
      // If the ledger sent it, its claims get stuck and are fenced.
      this.bus.report(message, error);
      message.ack();
      return undefined;
    }
  }

  private subject(epoch: number): string {
    return `${this.bus.subjectOf(CLAIMS)}.${epoch}`;
  }
}

function ignoreMissing(error: unknown): undefined {
  const missing: number[] = [JetStreamApiCodes.StreamNotFound, JetStreamApiCodes.ConsumerNotFound];
  if (!(error instanceof JetStreamApiError && missing.includes(error.code))) throw error;
}
