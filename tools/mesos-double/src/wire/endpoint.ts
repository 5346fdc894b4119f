import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Journal } from '../journal.js';
import type { TlsOptions } from '../options.js';
import { Malformed, type Reader } from './proto.js';

export const LOOPBACK = '127.0.0.1';
const MAX_CALL_BYTES = 64 * 2 ** 20;

/** An HTTP answer other than success. Without a fault it is part of normal life, as a redirect is. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly fault: 'violation' | 'race' | 'none' = 'violation',
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

export interface Exchange {
  readonly request: IncomingMessage;
  readonly body: Buffer;
  readonly response: ServerResponse;
}

export type Handler = (exchange: Exchange) => void;

export interface Listener {
  /** On loopback. 0 takes any port, which is then kept. */
  readonly port?: number;
  readonly tls?: TlsOptions;
  /** Instead of a port. */
  readonly socket?: string;
}

/** A server with a handler for each path. A handler that neither throws nor answers gives 202. */
export class Endpoint {
  port: number;
  private readonly server: Server;

  constructor(
    private readonly route: (path: string) => Handler | undefined,
    private readonly journal: Journal,
    private readonly listener: Listener = {},
  ) {
    const { port = 0, tls } = listener;
    this.port = port;
    // Mesos keeps idle connections open, and by default has only TLS 1.2.
    const options = { keepAliveTimeout: 0 };
    this.server = tls
      ? createTlsServer({ ...options, ...tls, requestCert: !!tls.ca, maxVersion: 'TLSv1.2' })
      : createServer(options);
    this.server.on('request', (request, response) => this.receive(request, response));
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  get url(): string {
    return `${this.listener.tls ? 'https' : 'http'}://${this.address}`;
  }

  async open(): Promise<void> {
    if (this.server.listening) return;
    const { socket } = this.listener;
    await once(
      this.server.listen(socket ? { path: socket } : { port: this.port, host: LOOPBACK }),
      'listening',
    );
    if (!socket) this.port = (this.server.address() as AddressInfo).port;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private receive(request: IncomingMessage, response: ServerResponse): void {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => (size += chunk.length) <= MAX_CALL_BYTES && chunks.push(chunk));
    request.on('end', () => {
      const [path = ''] = request.url?.split('?') ?? [];
      try {
        const handle = this.route(path);
        if (!handle) throw new Refusal(404, `Nothing is at ${request.url}`);
        if (size > MAX_CALL_BYTES) throw new Refusal(413, `The double reads ${MAX_CALL_BYTES} bytes at most`);
        handle({ request, response, body: Buffer.concat(chunks) });
        if (!response.headersSent) response.writeHead(202, { 'Content-Length': 0 }).end();
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (error.fault !== 'none')
          this.journal[error.fault](`${path} answered ${error.status}: ${error.message}`);
        response.writeHead(error.status, { 'Content-Type': 'text/plain; charset=utf-8', ...error.headers });
        response.end(error.message);
      }
    });
  }
}

/** The checks of method, media type and body that master and agent share. */
export function readCall<Call>({ request, body }: Exchange, read: Reader<Call>, journal: Journal): Call {
  if (request.method !== 'POST')
    throw new Refusal(405, `Expecting POST, not ${request.method}`, 'violation', { Allow: 'POST' });
  const type = request.headers['content-type'];
  if (type === undefined) throw new Refusal(400, "Expecting 'Content-Type' to be present");
  if (type !== 'application/json')
    throw new Refusal(415, `Expecting 'Content-Type' of application/json, not ${type}`);
  const ignored: string[] = [];
  try {
    return read(JSON.parse(body.toString()), 'call', ignored);
  } catch (error) {
    // The parser's own message quotes the body, which may hold a secret.
    if (error instanceof SyntaxError) throw new Refusal(400, 'The body is not JSON');
    throw error instanceof Malformed ? new Refusal(400, error.message) : error;
  } finally {
    for (const note of ignored) journal.violation(note);
  }
}

export function checkAccept({ request }: Exchange): void {
  const accepted = (request.headers.accept ?? '*/*').split(',').map((range) => range.split(';')[0]?.trim());
  if (!['application/json', 'application/*', '*/*'].some((range) => accepted.includes(range)))
    throw new Refusal(406, "Expecting 'Accept' to allow application/json");
}
