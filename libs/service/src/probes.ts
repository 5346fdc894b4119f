import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { PrometheusExporter } from '@opentelemetry/exporter-prometheus';

const USUAL_PORT = 9470;

export interface ProbeOptions {
  readonly address: string;
  readonly port: number | undefined;
  readonly metrics: PrometheusExporter;
  readonly readiness: () => Promise<{ ready: boolean; lines: string[] }>;
}

/** Serves /healthz, /readyz and /metrics. */
export async function serveProbes(options: ProbeOptions): Promise<{ url: string; close: () => void }> {
  const { address, port } = options;
  const server = createServer((request, response) => void answer(options, request, response));
  await listen(server, address, port ?? USUAL_PORT).catch((error: NodeJS.ErrnoException) => {
    if (port === undefined && error.code === 'EADDRINUSE') return listen(server, address, 0);
    throw new Error(`cannot serve /healthz, /readyz and /metrics: ${error.message}`);
  });
  const host = address.includes(':') ? `[${address}]` : address;
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

const listen = (server: Server, address: string, port: number) =>
  once(server.listen(port, address), 'listening');

async function answer(
  { metrics, readiness }: ProbeOptions,
  request: IncomingMessage,
  response: ServerResponse,
) {
  const reply = (code: number, text: string) =>
    void response.writeHead(code, { 'content-type': 'text/plain' }).end(`${text}\n`);
  switch (request.url?.split('?')[0]) {
    case '/healthz':
      return reply(200, 'ok');
    case '/readyz': {
      const { ready, lines } = await readiness();
      return reply(ready ? 200 : 503, lines.join('\n'));
    }
    case '/metrics':
      return metrics.getMetricsRequestHandler(request, response);
    default:
      return reply(404, 'not found: try /healthz, /readyz or /metrics');
  }
}
