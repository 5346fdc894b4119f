import { urlToHttpOptions } from 'node:url';
import {
  connect,
  jwtAuthenticator,
  nkeys,
  type ConnectionOptions,
  type NatsConnection,
} from '@nats-io/transport-node';

export interface BusAddress {
  /** One URL, or several with commas between them. */
  readonly url: string;
  readonly token?: string;
  /** A user of a NATS in operator mode. It is read again at each reconnection. */
  readonly user?: { readonly jwt: string; readonly seed: string };
  /** In PEM. With it, TLS is required, and only this authority is trusted. */
  readonly ca?: string;
  /** The name or address that the certificate must cover, if that is not the URL's. */
  readonly tlsName?: string;
}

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
  // The client ignores the scheme, and would use plaintext with a server that offers no TLS.
  const needsTls = !!ca || servers.some((server) => server.startsWith('tls:'));
  // When connecting by IP address, the client would otherwise expect a certificate for `localhost`.
  const host = tlsName ?? hostOfUrl(servers[0] ?? '');
  const tls = { ca, host, ...(tlsName && { servername: '' }) };
  return connect({
    servers,
    token,
    authenticator:
      user &&
      jwtAuthenticator(
        () => user.jwt,
        () => Buffer.from(user.seed),
      ),
    tls: needsTls ? tls : undefined,
    ...options,
    inboxPrefix: options.inboxPrefix ?? (user && inboxOf(publicKeyOf(user.seed))),
  });
}
