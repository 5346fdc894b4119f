import type { Msg } from '@nats-io/transport-node';
import { msFromNow, msSince, now } from '@tender/async';
import { HostName, type Call, type Topic } from '@tender/contracts';
import { LONG_AGO, type Instant } from '@tender/time';
import type { Bus } from './bus.js';
import { BadMessageError, decode, encode, encodeError } from './codec.js';
import { hostSubjects } from './host-subjects.js';

/** Several times what a host with every pod starting at once sends. */
const MAX_MESSAGES_A_SECOND = 1000;
const MAX_BYTES_A_SECOND = 32 * 1024 * 1024;
const REPORT_INTERVAL_MS = 10_000;

/**
 * The relay's end of the bus to every lent host. NATS lets a host publish only under its own prefix, so the
 * subject, and nothing in the message, says who is speaking.
 */
export class HostBus {
  private readonly usage = new Map<string, { messages: number; bytes: number }>();
  private readonly reportedAt = new Map<string, Instant>();
  private windowEndsAt = LONG_AGO;

  /** Messages of hosts that `admits` rejects are dropped unread. Unreadable ones go to `onInvalidMessage`. */
  constructor(
    private readonly bus: Bus,
    private readonly signal: AbortSignal,
    private readonly hosts: {
      admits(node: string): boolean;
      onInvalidMessage(node: string, problem: string): void;
    },
  ) {}

  publish<M>(node: string, topic: Topic<M>, message: M): void {
    this.bus.connection.publish(
      `${this.subjectsOf(node).prefix}.${topic.subject}`,
      encode(topic.version, message),
    );
  }

  subscribe<M>(topic: Topic<M>, handle: (node: string, message: M) => void): void {
    this.listen(topic, (node, received) => handle(node, decode(topic.message, topic.version, received)));
  }

  /** `handle` gives a string to refuse the request with that text. */
  serve<M, R extends object>(call: Call<M, R>, handle: (node: string, message: M) => R | string): void {
    this.listen(call, (node, received) => {
      // NATS does not check reply subjects. Answering any other would publish in the host's stead.
      if (!received.reply?.startsWith(`${this.subjectsOf(node).inbox}.`))
        throw new BadMessageError("its reply subject is not the host's own");
      const reply = handle(node, decode(call.message, call.version, received));
      received.respond(
        typeof reply === 'string' ? encodeError(call.version, reply) : encode(call.version, reply),
      );
    });
  }

  private listen(topic: { subject: string }, receive: (node: string, message: Msg) => void): void {
    this.bus.listen({ subject: `host.*.${topic.subject}` }, this.signal, (received) => {
      const node = received.subject.split('.')[3]?.replaceAll('_', '.') ?? '';
      if (!HostName.safeParse(node).success || !this.hosts.admits(node)) return;
      try {
        this.enforceRateLimit(node, received.data.length);
        receive(node, received);
      } catch (error) {
        this.reportInvalid(node, received, error);
      }
    });
  }

  private enforceRateLimit(node: string, bytes: number): void {
    if (now() > this.windowEndsAt) {
      this.windowEndsAt = msFromNow(1000);
      this.usage.clear();
      for (const [host, at] of this.reportedAt)
        if (msSince(at) >= REPORT_INTERVAL_MS) this.reportedAt.delete(host);
    }
    const used = this.usage.get(node) ?? { messages: 0, bytes: 0 };
    this.usage.set(node, used);
    used.bytes += bytes;
    if (++used.messages > MAX_MESSAGES_A_SECOND || used.bytes > MAX_BYTES_A_SECOND) {
      throw new BadMessageError(
        `the host sends more than ${MAX_MESSAGES_A_SECOND} messages or ${MAX_BYTES_A_SECOND} bytes a second`,
      );
    }
  }

  private reportInvalid(node: string, received: Msg, error: unknown): void {
    if (msSince(this.reportedAt.get(node) ?? LONG_AGO) < REPORT_INTERVAL_MS) return;
    this.reportedAt.set(node, now());
    this.bus.report(received, error);
    if (error instanceof BadMessageError) this.hosts.onInvalidMessage(node, error.message);
  }

  private subjectsOf(node: string) {
    return hostSubjects(this.bus.options.schedulerName, node);
  }
}
