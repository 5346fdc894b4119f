import { addAbortSignal, type Readable } from 'node:stream';
import { Notifier } from '@tender/async';
import {
  LOG_CHUNK_BYTES,
  LOG_DEMAND_INTERVAL_MS,
  LOG_WINDOW,
  type LOG_CHUNK,
  type LOG_DEMAND,
  type LogOptions,
} from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { msBetween, type Instant } from '@tender/time';
import type { z } from 'zod';

export const MAX_LOG_STREAMS = 32;
const EXPIRY_MS = 3.5 * LOG_DEMAND_INTERVAL_MS;
const MAX_ERROR_LENGTH = 1024;

type Demand = z.infer<typeof LOG_DEMAND.message>;
type Chunk = z.infer<typeof LOG_CHUNK.message>;

interface Stream {
  received: number;
  demandedAt: Instant;
  readonly credit: Notifier;
  readonly closed: AbortController;
}

/** Sends logs no faster than the relay passes them on. */
export class LogStreams {
  /** A closed stream stays until it expires, so that a repeat of its first demand does not open it again. */
  private readonly streams = new Map<string, Stream>();

  constructor(
    private readonly open: (task: string, options: LogOptions, signal: AbortSignal) => Promise<Readable>,
    private readonly send: (chunk: Chunk) => void,
  ) {}

  demand(demand: Demand, now: Instant): void {
    const known = this.streams.get(demand.stream);
    if (known) {
      known.received = Math.max(known.received, demand.received);
      known.demandedAt = now;
      if (demand.cancel) known.closed.abort();
      return known.credit.notify();
    }
    if (demand.cancel) return;
    const refuse = (error: string) =>
      this.send({ stream: demand.stream, index: demand.received, data: '', last: true, error });
    if (demand.received > 0) return refuse('the host has lost this log stream');
    if ([...this.streams.values()].filter(({ closed }) => !closed.signal.aborted).length >= MAX_LOG_STREAMS)
      return refuse(`the host already sends ${MAX_LOG_STREAMS} logs`);
    const stream = { received: 0, demandedAt: now, credit: new Notifier(), closed: new AbortController() };
    this.streams.set(demand.stream, stream);
    void this.pump(demand, stream);
  }

  expire(now: Instant): void {
    for (const [id, { demandedAt, closed }] of this.streams) {
      if (msBetween(demandedAt, now) < EXPIRY_MS) continue;
      closed.abort();
      this.streams.delete(id);
    }
  }

  private async pump({ stream: id, task, options }: Demand, stream: Stream): Promise<void> {
    const { signal } = stream.closed;
    let index = 0;
    const send = async (chunk: Omit<Chunk, 'stream' | 'index'>) => {
      while (index >= stream.received + LOG_WINDOW && !signal.aborted)
        await stream.credit.wait(EXPIRY_MS, signal);
      if (!signal.aborted) this.send({ stream: id, index: index++, ...chunk });
    };
    let error: string | undefined;
    try {
      const source = await this.open(task, options, signal);
      // Until the loop below listens, an abort would be an unhandled error.
      addAbortSignal(signal, source).on('error', () => undefined);
      await send({ data: '' });
      for await (const piece of source as AsyncIterable<Buffer | string>) {
        const bytes = Buffer.from(piece);
        for (let at = 0; at < bytes.length; at += LOG_CHUNK_BYTES)
          await send({ data: bytes.toString('base64', at, at + LOG_CHUNK_BYTES) });
      }
    } catch (cause) {
      error = messageOf(cause).slice(0, MAX_ERROR_LENGTH);
    }
    await send({ data: '', last: true, error });
    stream.closed.abort();
  }
}
