import {
  connect,
  jwtAuthenticator,
  type ConnectionOptions,
  type NatsConnection,
} from '@nats-io/transport-node';
import type { BusAddress } from './bus.js';

/** A bare connection. Services use a Bus. */
export function connectToNats(address: BusAddress, options: ConnectionOptions = {}): Promise<NatsConnection> {
  const { url, token, user, ca, tlsName } = address;
  const servers = url.split(',');
  // The client ignores the scheme, and would talk in the clear to a server that offers no TLS.
  const needsTls = !!ca || servers.some((server) => server.startsWith('tls:'));
  // Of a server that it dials by address, the client would otherwise expect the name `localhost`.
  const host = tlsName ?? URL.parse(servers[0] ?? '')?.hostname.replace(/^\[|\]$/g, '');
  const tls = { ca, host, ...(tlsName && { servername: '' }) };
  return connect({
    servers,
    token,
    authenticator: user && jwtAuthenticator(user.jwt, Buffer.from(user.seed)),
    tls: needsTls ? tls : undefined,
    ...options,
  });
}
