import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { msSince, now } from '@tender/async';
import type { HostBus } from '@tender/bus';
import {
  BEAT,
  LOG_CHUNK,
  LOG_DEMAND,
  LOG_DEMAND_INTERVAL_MS,
  LOG_WINDOW,
  type LogOptions,
} from '@tender/contracts';
import { addMs, later, LONG_AGO, msBetween, type Instant } from '@tender/time';
import type { z } from 'zod';
import { Refusal } from './refusal.js';

export const MAX_STREAMS = 512;
// Together these three keep logs under what `HostBus` lets a host send, past which its reports would be lost too.
export const MAX_STREAMS_A_HOST = 24;
const MS_A_CHUNK = 2;
const BYTES_A_MS = 12_000;
export const SILENCE_MS = 10_000;

/** How long these chunks of a host, of so many bytes in all, must take. */
export const paceOf = (chunks: number, bytes: number) => chunks * MS_A_CHUNK + bytes / BYTES_A_MS;

type Chunk = z.infer<typeof LOG_CHUNK.message>;

export interface LogSource {
  readonly node: string;
  readonly taskId: string;
  readonly options: LogOptions;
}

/** Where a log goes. After `end` or `fail` it gets nothing more. */
export interface LogSink {
  /** It calls `taken` when it is ready for more. */
  write(data: Buffer, taken: () => void): void;
  end(): void;
  fail(refusal: Refusal): void;
}

interface Host {
  readonly streams: Map<string, Stream>;
  beatAt: Instant;
  /** The rate limit: the host's next confirmation is sent no earlier than this. */
  pacedUntil: Instant;
}

interface Stream extends LogSource {
  readonly id: string;
  readonly host: Host;
  readonly sink: LogSink;
  readonly ticker: NodeJS.Timeout;
  /** Counts of chunks: from the host, taken by the caller, and confirmed to the host. */
  arrived: number;
  passedOn: number;
  confirmed: number;
  confirmation?: NodeJS.Timeout;
  /** How far the chunks since the last confirmation move `pacedUntil`. */
  owedMs: number;
  /** Since when the host has been free to send a chunk. */
  awaitedSince: Instant;
}

/** Carries logs from hosts to callers, no faster than each caller reads. */
export class LogStreams {
  /** Only those with an open stream. */
  private readonly hosts = new Map<string, Host>();
  private count = 0;

  constructor(private readonly hostBus: Pick<HostBus, 'publish' | 'subscribe'>) {
    hostBus.subscribe(LOG_CHUNK, (node, chunk) => {
      const stream = this.hosts.get(node)?.streams.get(chunk.stream);
      if (stream) this.receive(stream, chunk);
    });
    hostBus.subscribe(BEAT, (node) => {
      const host = this.hosts.get(node);
      if (host) host.beatAt = now();
    });
  }

  /** Answers a caller. If the log does not even begin, it resolves with the reason and leaves the response unwritten. */
  open(source: LogSource, response: ServerResponse): Promise<Refusal | undefined> {
    return new Promise((resolve) => {
      if (response.destroyed) return resolve(undefined);
      const cancel = this.carry(source, {
        write(data, taken) {
          if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/plain' }).flushHeaders();
          response.write(data, taken);
        },
        end: () => response.end(),
        fail(refusal) {
          if (!response.headersSent) return resolve(refusal);
          // The API server hides a broken connection from its user, so the reason goes into the log, as a kubelet's does.
          response.write(`\nerror: ${refusal.message}\n`, () => response.destroy());
        },
      });
      response.once('close', () => {
        cancel();
        resolve(undefined);
      });
    });
  }

  /** Gives a function that cancels it. */
  carry(source: LogSource, sink: LogSink): () => void {
    const host = this.hosts.get(source.node) ?? { streams: new Map(), beatAt: now(), pacedUntil: LONG_AGO };
    const crowd =
      (this.count >= MAX_STREAMS && `${MAX_STREAMS} logs of lent hosts`) ||
      (host.streams.size >= MAX_STREAMS_A_HOST &&
        `${MAX_STREAMS_A_HOST} logs of the lent host ${source.node}`);
    if (crowd) {
      sink.fail(new Refusal(500, `${crowd} are open already`));
      return () => undefined;
    }
    const stream: Stream = {
      ...source,
      id: randomUUID(),
      host,
      sink,
      ticker: setInterval(() => this.tick(stream), LOG_DEMAND_INTERVAL_MS),
      arrived: 0,
      passedOn: 0,
      confirmed: 0,
      owedMs: 0,
      awaitedSince: now(),
    };
    this.hosts.set(source.node, host);
    host.streams.set(stream.id, stream);
    this.count++;
    this.demand(stream);
    return () => this.close(stream);
  }

  closeAll(): void {
    for (const { streams } of this.hosts.values()) for (const stream of streams.values()) this.close(stream);
  }

  private receive(stream: Stream, { index, data, last, error }: Chunk): void {
    const { sink, node } = stream;
    if (error) return this.fail(stream, new Refusal(400, error));
    if (index < stream.arrived) return;
    if (index > stream.arrived)
      return this.fail(stream, new Refusal(500, `a part of the log from the lent host ${node} was lost`));
    if (index >= stream.confirmed + LOG_WINDOW)
      return this.fail(stream, new Refusal(500, `the lent host ${node} sent more than it was asked for`));

    stream.arrived++;
    stream.awaitedSince = now();
    sink.write(Buffer.from(data, 'base64'), () => {
      stream.passedOn++;
      stream.owedMs += paceOf(1, data.length);
      this.confirmInTurn(stream);
    });
    if (!last) return;
    this.close(stream);
    sink.end();
  }

  private confirmInTurn(stream: Stream): void {
    const { host, passedOn, confirmed } = stream;
    if (stream.confirmation || !host.streams.has(stream.id)) return;
    // The first is confirmed by itself, so that a repeated demand cannot open the stream again.
    if (passedOn - confirmed < (confirmed === 0 ? 1 : LOG_WINDOW / 2)) return;
    const at = now();
    const turn = later(host.pacedUntil, at);
    host.pacedUntil = addMs(turn, stream.owedMs);
    stream.owedMs = 0;
    stream.confirmation = setTimeout(
      () => {
        stream.confirmation = undefined;
        stream.confirmed = passedOn;
        stream.awaitedSince = now();
        this.demand(stream);
        this.confirmInTurn(stream);
      },
      msBetween(at, turn),
    );
  }

  private tick(stream: Stream): void {
    const { arrived, confirmed, options, host, node } = stream;
    // A followed log may be quiet for ever, and a slow caller stalls any log. Then only beats show that the host is up.
    const owesChunk = arrived === 0 || (!options.follow && arrived < confirmed + LOG_WINDOW);
    const activeAt = owesChunk ? stream.awaitedSince : later(stream.awaitedSince, host.beatAt);
    if (msSince(activeAt) < SILENCE_MS) this.demand(stream);
    else this.fail(stream, new Refusal(500, `the lent host ${node} does not answer`));
  }

  private demand({ node, id, taskId, options, confirmed }: Stream, cancel?: true): void {
    try {
      this.hostBus.publish(node, LOG_DEMAND, {
        stream: id,
        task: taskId,
        options,
        received: confirmed,
        cancel,
      });
    } catch {
      // The bus is closed. Each end gives the stream up once the other is silent.
    }
  }

  private fail(stream: Stream, refusal: Refusal): void {
    this.close(stream);
    stream.sink.fail(refusal);
  }

  private close(stream: Stream): void {
    const { host, node } = stream;
    if (!host.streams.delete(stream.id)) return;
    if (host.streams.size === 0) this.hosts.delete(node);
    this.count--;
    clearInterval(stream.ticker);
    clearTimeout(stream.confirmation);
    this.demand(stream, true);
  }
}
