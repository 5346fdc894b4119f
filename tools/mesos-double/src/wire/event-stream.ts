import type { ServerResponse } from 'node:http';
import { toJson } from './proto.js';

/** Taken in turn, so that chunks split lengths, records and characters, and span records. */
const CHUNK_BYTES = [1, 2, 7, 61, 3, 509, 1, 19, 4093];

/** An event as it is on the wire: `type`, and a body under the lower-cased type. */
export type MesosEvent = { readonly type: string } & Readonly<Record<string, unknown>>;

/** The open answer to a SUBSCRIBE. */
export class EventStream {
  /** Nothing more is written, and the connection stays open. */
  silent = false;
  private unsent: Uint8Array[] = [];
  private chunks = 0;

  constructor(
    private readonly response: ServerResponse,
    headers: Record<string, string> = {},
  ) {
    response.writeHead(200, { 'Content-Type': 'application/json', ...headers });
  }

  onClose(listener: () => void): void {
    this.response.once('close', listener);
  }

  send(event: MesosEvent): void {
    const record = toJson(event);
    this.sendRaw(Buffer.from(`${Buffer.byteLength(record)}\n${record}`));
  }

  sendRaw(bytes: Uint8Array): void {
    if (!this.silent && this.unsent.push(bytes) === 1) queueMicrotask(() => this.flush());
  }

  end(): void {
    if (this.silent) return;
    this.flush();
    this.response.end();
  }

  /** Cuts the connection, without the last chunk that ends an answer. */
  break(): void {
    this.response.destroy();
  }

  private flush(): void {
    let rest = Buffer.concat(this.unsent);
    this.unsent = [];
    while (rest.length > 0 && !this.response.writableEnded && !this.response.destroyed) {
      const size = CHUNK_BYTES[this.chunks++ % CHUNK_BYTES.length];
      this.response.write(rest.subarray(0, size));
      rest = rest.subarray(size);
    }
  }
}
