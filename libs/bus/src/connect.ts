import { urlToHttpOptions } from 'node:url';
import {
  connect,
  jwtAuthenticator,
  nkeys,
  type ConnectionOptions,
  type NatsConnection,
} from '@nats-io/transport-node';
import type { BusAddress } from './bus.js';

export const publicKeyOf = (seed: string) => nkeys.fromSeed(Buffer.from(seed)).getPublicKey();

/** Replies to a user come under its own key, so that its permissions can keep it from reading another's. */
export const inboxOf = (publicKey: string) => `_INBOX.${publicKey}`;

/** Strips an IPv6 address's brackets. Undefined if the text is not a URL. */
function hostOfUrl(text: string): string | undefined {
  const url = URL.parse(text);
  return (url && urlToHttpOptions(url).hostname) ?? undefined;
}

/** A bare connection. Services use a Bus. */
export async function connectToNats(
  address: BusAddress,
  options: ConnectionOptions = {},
): Promise<NatsConnection> {
  const { url, token, user, ca, tlsName } = address;
  const servers = url.split(',');
  // The client ignores the scheme, and would talk in the clear to a server that offers no TLS.
  const needsTls = !!ca || servers.some((server) => server.startsWith('tls:'));
  // Of a server that it dials by address, the client would otherwise expect the name `localhost`.
  const host = tlsName ?? hostOfUrl(servers[0] ?? '');
  const tls = { ca, host, ...(tlsName && { servername: '' }) };
  return connect({
    servers,
    token,
    authenticator: user && jwtAuthenticator(user.jwt, Buffer.from(user.seed)),
    tls: needsTls ? tls : undefined,
    ...options,
    inboxPrefix: options.inboxPrefix ?? (user && inboxOf(publicKeyOf(user.seed))),
  });
}
