import { addAbortListener } from 'node:events';
import { PermissionViolationError, type Msg, type NatsConnection } from '@nats-io/transport-node';
import type { Context, Span } from '@opentelemetry/api';
import { msSince, now } from '@tender/async';
import type { Call, Topic } from '@tender/contracts';
import { LONG_AGO } from '@tender/time';
import type { Logger } from 'pino';
import { BadMessageError, contextOf, decode, decodeReply, encode, encodeError, headersFor } from './codec.js';
import { connectToNats } from './connect.js';
import { hostSubjects, subjectPrefixOf } from './host-subjects.js';

export { AuthorizationError } from '@nats-io/transport-node';

const REFUSAL_INTERVAL_MS = 10_000;
/** NATS does not check reply subjects. An answer to one of these would lend the asker our permissions. */
const NO_INBOX = /^(\$|tender\.)/;

export interface BusAddress {
  /** One URL, or several with commas between them. */
  readonly url: string;
  readonly token?: string;
  /** A user of a NATS in operator mode. */
  readonly user?: { readonly jwt: string; readonly seed: string };
  /** In PEM. With it, TLS is required, and only this authority is trusted. */
  readonly ca?: string;
  /** The name or address that the certificate must cover, if that is not the URL's. */
  readonly tlsName?: string;
}

export interface BusOptions extends BusAddress {
  readonly schedulerName: string;
  readonly clientName: string;
  /** For an executor: its Node's name. Every subject then lies under that host's prefix. */
  readonly host?: string;
  readonly log: Logger;
}

export interface RequestOptions {
  readonly timeoutMs: number;
  readonly span?: Span;
  readonly signal?: AbortSignal;
}

/** Typed messages between the services of one scheduler. After the first connection, it reconnects for ever. */
export class Bus {
  connected = false;
  readonly prefix: string;
  private link?: NatsConnection;
  private readonly opening = new EventTarget();

  private constructor(
    link: NatsConnection | undefined,
    readonly options: BusOptions,
  ) {
    const { schedulerName, host } = options;
    this.prefix = host ? hostSubjects(schedulerName, host).prefix : subjectPrefixOf(schedulerName);
    if (link) this.adopt(link);
  }

  static async connect(options: BusOptions): Promise<Bus> {
    const bus = Bus.unopened(options);
    await bus.open();
    return bus;
  }

  /** Until `open` succeeds it is as in an outage: messages are lost, requests fail and subscriptions wait. */
  static unopened(options: BusOptions): Bus {
    return new Bus(undefined, options);
  }

  get connection(): NatsConnection {
    if (!this.link) throw new Error('not connected to NATS yet');
    return this.link;
  }

  /** One try at the first connection. */
  async open(): Promise<void> {
    const { options } = this;
    const { host, schedulerName } = options;
    const connection = await connectToNats(options, {
      ...(host && { inboxPrefix: hostSubjects(schedulerName, host).inbox }),
      name: options.clientName,
      timeout: 5000,
      pingInterval: 5000,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      ignoreAuthErrorAbort: true,
      noAsyncTraces: true,
    });
    this.adopt(connection);
  }

  subjectOf({ subject }: { subject: string }): string {
    return `${this.prefix}.${subject}`;
  }

  /** At most once: every topic has a slower path that heals a lost message. */
  publish<M>(topic: Topic<M>, message: M): void {
    this.link?.publish(this.subjectOf(topic), encode(topic.version, message));
  }

  subscribe<M>(topic: Topic<M>, signal: AbortSignal, handle: (message: M) => void): void {
    this.listen(topic, signal, (received) => {
      try {
        handle(decode(topic.message, topic.version, received));
      } catch (error) {
        this.report(received, error);
      }
    });
  }

  async request<M, R>(call: Call<M, R>, message: M, { timeoutMs, span, signal }: RequestOptions): Promise<R> {
    const reply = this.connection.request(this.subjectOf(call), encode(call.version, message), {
      timeout: timeoutMs,
      headers: headersFor(span),
    });
    const abandoned = Promise.withResolvers<never>();
    const listener = signal && addAbortListener(signal, () => abandoned.reject(signal.reason));
    try {
      return decodeReply(call.reply, call.version, await Promise.race([reply, abandoned.promise]));
    } finally {
      listener?.[Symbol.dispose]();
    }
  }

  serve<M, R>(
    call: Call<M, R>,
    signal: AbortSignal,
    handle: (message: M, context: Context) => R | Promise<R>,
  ): void {
    const answer = async (received: Msg) => {
      try {
        const reply = await handle(decode(call.message, call.version, received), contextOf(received));
        received.respond(encode(call.version, reply));
      } catch (error) {
        this.report(received, error);
        if (!this.connection.isClosed())
          received.respond(encodeError(call.version, (error as Error).message));
      }
    };
    this.listen(call, signal, (received) => {
      if (!NO_INBOX.test(received.reply ?? '')) void answer(received);
      else this.report(received, new BadMessageError('its reply subject is no inbox'));
    });
  }

  async close(): Promise<void> {
    await this.link?.close();
  }

  report({ subject }: { subject: string }, error: unknown): void {
    const { log } = this.options;
    if (error instanceof BadMessageError) log.warn({ subject }, `refused a message: ${error.message}`);
    else log.error({ subject, err: error }, 'could not handle a message');
  }

  listen(
    topic: { subject: string; shared?: boolean },
    signal: AbortSignal,
    receive: (message: Msg) => void,
  ): void {
    if (signal.aborted) return;
    if (!this.link) {
      this.opening.addEventListener('open', () => this.listen(topic, signal, receive), { signal });
      return;
    }
    const subscription = this.link.subscribe(this.subjectOf(topic), {
      queue: topic.shared ? 'tender' : undefined,
      callback: (error, message) => (error ? this.report(topic, error) : receive(message)),
    });
    signal.addEventListener('abort', () => subscription.unsubscribe(), { once: true });
  }

  private adopt(link: NatsConnection): void {
    this.link = link;
    this.connected = true;
    void this.followStatus();
    this.opening.dispatchEvent(new Event('open'));
  }

  private async followStatus(): Promise<void> {
    let refusedAt = LONG_AGO;
    for await (const status of this.connection.status()) {
      const { type } = status;
      const refused = type === 'error' && status.error instanceof PermissionViolationError;
      // A refused publication would otherwise leave no trace here.
      if (refused && msSince(refusedAt) > REFUSAL_INTERVAL_MS) {
        refusedAt = now();
        this.options.log.warn(`NATS refused this user: ${status.error.message}`);
      }
      if (type !== 'disconnect' && type !== 'reconnect') continue;
      this.connected = type === 'reconnect';
      if (this.connected) this.options.log.info('connected to NATS again');
      else this.options.log.warn('lost the connection to NATS; trying again');
    }
  }
}
