import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostAndPort } from '@tender/kube';

export interface Listening {
  readonly url: string;
  readonly close: () => void;
}

export interface ListenOptions {
  /** For the error, as in "cannot serve …". */
  readonly what: string;
  readonly address: string;
  /** The user's choice. Without one, `defaultPort` is used, or a free port if that is taken. */
  readonly port: number | undefined;
  readonly defaultPort: number;
}

export async function listen(server: Server, options: ListenOptions): Promise<Listening> {
  const { what, address, port, defaultPort } = options;
  const listenAt = (at: number) => once(server.listen(at, address), 'listening');
  await listenAt(port ?? defaultPort).catch((error: NodeJS.ErrnoException) => {
    if (port === undefined && error.code === 'EADDRINUSE') return listenAt(0);
    throw new Error(`cannot serve ${what}: ${error.message}`);
  });
  return {
    url: `http://${hostAndPort(address, (server.address() as AddressInfo).port)}`,
    close: () => server.close().closeAllConnections(),
  };
}
