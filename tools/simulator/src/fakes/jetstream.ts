import { JetStreamApiCodes } from '@nats-io/jetstream';
import { headers, millis } from '@nats-io/transport-node';
import type { Simulation, Step } from '../engine/simulation.js';
import type { Packet } from './nats-server.js';

interface Wire {
  send(to: string, packet: Packet): void;
  isHeard(subject: string): boolean;
  onStored(packet: Packet): void;
}

interface Message {
  readonly packet: Packet;
  deliveries: number;
  /** Set while a consumer has it. */
  ackDeadline?: Step;
}

interface Pull {
  readonly inbox: string;
  left: number;
}

interface Stream {
  config: { name: string; subjects: string[] };
  readonly ids: Set<string>;
  readonly messages: Map<number, Message>;
  readonly pulls: Set<Pull>;
  sequence: number;
  consumer?: { durable_name: string; ack_wait: number };
  consumerCreated?: string;
}

const NAME_IN_USE = 10058;
const failure = (code: number, err_code: number, description: string) => ({
  error: { code, err_code, description },
});

/** One work-queue stream with one pull consumer, behind the subjects that the real client library speaks. */
export class FakeJetStream {
  private stream?: Stream;

  constructor(
    private readonly sim: Simulation,
    private readonly wire: Wire,
  ) {}

  wipe(): void {
    this.stream?.pulls.clear();
    this.stream = undefined;
  }

  /** False if nothing here listens to the subject. */
  handle(packet: Packet): boolean {
    const { stream } = this;
    const { subject, text, reply = '' } = packet;
    const answer = (body: object) => this.wire.send(reply, { subject: reply, text: JSON.stringify(body) });
    if (subject.startsWith('$JS.API.CONSUMER.MSG.NEXT.')) {
      if (!stream?.consumer) return false;
      this.pull(stream, reply, JSON.parse(text) as { batch: number; expires: number });
    } else if (subject.startsWith('$JS.API.'))
      answer(this.manage(subject.split('.', 4).slice(2).join(' '), text));
    else if (subject.startsWith('$JS.ACK.')) this.acknowledge(Number(subject.split('.')[5]), text);
    else if (stream?.config.subjects.includes(subject)) answer(this.append(stream, packet));
    else return false;
    return true;
  }

  private manage(command: string, text: string): object {
    const { stream } = this;
    if (command === 'STREAM CREATE') {
      if (stream && JSON.stringify(stream.config) !== text)
        return failure(400, NAME_IN_USE, 'stream name already in use with a different configuration');
      const config = JSON.parse(text) as Stream['config'];
      this.sim.trace?.(`the stream is made for ${config.subjects.join()}`);
      this.stream ??= { config, ids: new Set(), messages: new Map(), pulls: new Set(), sequence: 0 };
      return this.manage('STREAM INFO', '');
    }
    if (!stream) return failure(404, JetStreamApiCodes.StreamNotFound, 'stream not found');
    switch (command) {
      case 'STREAM INFO':
        return {
          config: stream.config,
          state: { messages: stream.messages.size, last_seq: stream.sequence },
        };
      case 'STREAM UPDATE':
        stream.config = JSON.parse(text) as Stream['config'];
        this.sim.trace?.(`the stream is changed to ${stream.config.subjects.join()}`);
        return this.manage('STREAM INFO', '');
      case 'STREAM PURGE':
        for (const sequence of stream.messages.keys())
          if (sequence < (JSON.parse(text) as { seq: number }).seq) stream.messages.delete(sequence);
        return { success: true };
      case 'STREAM DELETE':
        this.sim.trace?.('the stream is deleted');
        for (const pull of stream.pulls) this.endPull(stream, pull, 409, 'Consumer Deleted');
        this.wipe();
        return { success: true };
      case 'CONSUMER CREATE':
        stream.consumer = (JSON.parse(text) as { config: Stream['consumer'] }).config;
        stream.consumerCreated ??= new Date().toISOString();
        return this.manage('CONSUMER INFO', '');
      case 'CONSUMER INFO':
        return stream.consumer
          ? {
              stream_name: stream.config.name,
              name: stream.consumer.durable_name,
              config: stream.consumer,
              created: stream.consumerCreated,
            }
          : failure(404, JetStreamApiCodes.ConsumerNotFound, 'consumer not found');
      default:
        throw new Error(`the fake JetStream has no ${command}`);
    }
  }

  private append(stream: Stream, packet: Packet): object {
    const id = packet.headers?.get('Nats-Msg-Id');
    const duplicate = !!id && stream.ids.has(id);
    if (id) stream.ids.add(id);
    if (!duplicate) {
      stream.messages.set(++stream.sequence, { packet, deliveries: 0 });
      this.wire.onStored(packet);
    }
    this.dispatch(stream);
    return { stream: stream.config.name, seq: stream.sequence, duplicate };
  }

  private pull(stream: Stream, inbox: string, { batch, expires }: { batch: number; expires: number }): void {
    const pull = { inbox, left: batch };
    stream.pulls.add(pull);
    this.sim.after(millis(expires), this.sim.world, () => this.endPull(stream, pull, 408, 'Request Timeout'));
    this.dispatch(stream);
  }

  private endPull(stream: Stream, pull: Pull, code: number, description: string): void {
    if (!stream.pulls.delete(pull)) return;
    const status = headers(code, description);
    status.set('Nats-Pending-Messages', String(pull.left));
    this.wire.send(pull.inbox, { subject: pull.inbox, text: '', headers: status });
  }

  private dispatch(stream: Stream): void {
    const { config, consumer, messages, pulls } = stream;
    for (const [sequence, message] of messages) {
      if (message.ackDeadline) continue;
      const pull = pulls.values().find(({ inbox }) => this.wire.isHeard(inbox));
      if (!pull) return;
      pulls.delete(pull);
      if (--pull.left > 0) pulls.add(pull);
      if (message.deliveries++ > 0) this.sim.count('orders delivered again');
      this.awaitAck(stream, message);
      const reply = `$JS.ACK.${config.name}.${consumer?.durable_name}.${message.deliveries}.${sequence}.0.0.0`;
      this.wire.send(pull.inbox, { ...message.packet, reply });
    }
  }

  private acknowledge(sequence: number, text: string): void {
    const { stream } = this;
    const message = stream?.messages.get(sequence);
    if (!stream || !message) return;
    if (text === '+WPI') this.awaitAck(stream, message);
    else if (text === '-NAK') this.awaitAck(stream, message, 0);
    else stream.messages.delete(sequence);
  }

  private awaitAck(stream: Stream, message: Message, ms = millis(stream.consumer?.ack_wait ?? 0)): void {
    if (message.ackDeadline) message.ackDeadline.cancelled = true;
    message.ackDeadline = this.sim.after(ms, this.sim.world, () => {
      message.ackDeadline = undefined;
      this.dispatch(stream);
    });
  }
}
