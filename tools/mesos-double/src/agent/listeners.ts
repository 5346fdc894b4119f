import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Journal } from '../journal.js';
import type { AgentOptions } from '../options.js';
import { Endpoint, Refusal, type Handler } from '../wire/endpoint.js';
import { FILES_PATHS } from './files.js';

const PROCESS = 'slave(1)';
const EXECUTOR_PATH = '/api/v1/executor';

const refuse =
  (status: number, message: string): Handler =>
  () => {
    throw new Refusal(status, message);
  };

/** An agent's port, and its domain socket if it has one. */
export class Listeners {
  readonly port: Endpoint;
  private readonly socket?: { readonly folder: string; readonly path: string; readonly endpoint: Endpoint };

  constructor(
    { tls, domainSocket }: AgentOptions,
    journal: Journal,
    serve: { executor: Handler; files: Handler },
  ) {
    const onPort = domainSocket ? refuse(403, 'The executor ignores MESOS_DOMAIN_SOCKET') : serve.executor;
    const route = (path: string) => {
      if (FILES_PATHS.includes(path)) return serve.files;
      return [EXECUTOR_PATH, `/${PROCESS}${EXECUTOR_PATH}`].includes(path) ? onPort : undefined;
    };
    this.port = new Endpoint(route, journal, { tls });
    if (!domainSocket) return;
    // Not among the sandboxes, as a socket's path may have only 108 bytes.
    const folder = mkdtempSync('/tmp/mesos-agent-');
    const socket = join(folder, 'agent.sock');
    const onSocket = (path: string) =>
      path === `/${PROCESS}${EXECUTOR_PATH}`
        ? serve.executor
        : refuse(403, 'Blocked over the executor socket');
    this.socket = { folder, path: socket, endpoint: new Endpoint(onSocket, journal, { socket }) };
  }

  /** How an executor finds them. */
  get variables(): Record<string, string> {
    const { address } = this.port;
    return {
      MESOS_AGENT_ENDPOINT: address,
      MESOS_SLAVE_PID: `${PROCESS}@${address}`,
      ...(this.socket && { MESOS_DOMAIN_SOCKET: this.socket.path }),
    };
  }

  async open(): Promise<void> {
    await this.port.open();
    await this.socket?.endpoint.open();
  }

  close(): void {
    this.port.close();
    this.socket?.endpoint.close();
  }

  /** Closes them for good. */
  remove(): void {
    this.close();
    if (this.socket) rmSync(this.socket.folder, { recursive: true, force: true });
  }
}
