import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isLoopback, parseEndpoint } from '@tender/host-os';
import { HttpError } from './http-error.js';

type Request = Pick<IncomingMessage, 'method' | 'headers'>;

/** Applies to every request, including those for the page's own files. */
export function checkRequest({ method, headers }: Request, token: string | undefined): void {
  if (method !== 'GET') throw new HttpError(405, 'The console is read-only, and takes only GET');
  // Prevents DNS rebinding: any site can point its own name at loopback, and its scripts could then read the
  // data. Such scripts have no token, so with a token any Host is allowed, such as a proxy's.
  if (token === undefined && !isLoopback(parseEndpoint(headers.host ?? '')?.host ?? ''))
    throw new HttpError(403, 'Without a token the console answers only to localhost or a loopback address');
}

/** Applies to the API routes. */
export function checkToken({ headers }: Request, token: string | undefined): void {
  if (token === undefined) return;
  const [, given = ''] = /^Bearer (.*)$/i.exec(headers.authorization ?? '') ?? [];
  // Digests have equal lengths, so the comparison's time does not reveal the token's length either.
  if (!timingSafeEqual(digestOf(given), digestOf(token)))
    throw new HttpError(401, 'The console needs its token');
}

const digestOf = (text: string) => hash('sha256', text, 'buffer');
