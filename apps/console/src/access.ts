import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isLoopback, parseEndpoint } from '@tender/host-os';
import { Refusal } from './refusal.js';

type Request = Pick<IncomingMessage, 'method' | 'headers'>;

/** Holds for every request, also for the page's own files. */
export function checkRequest({ method, headers }: Request, token: string | undefined): void {
  if (method !== 'GET') throw new Refusal(405, 'The console is read-only, and takes only GET');
  // Any site can point a name of its own at loopback, and its scripts could then read what is served there.
  // They have no token, so with one any name will do, such as that of a proxy.
  if (token === undefined && !isLoopback(parseEndpoint(headers.host ?? '')?.host ?? ''))
    throw new Refusal(403, 'Without a token the console answers only to localhost or a loopback address');
}

/** Holds for all data. */
export function checkToken({ headers }: Request, token: string | undefined): void {
  if (token === undefined) return;
  const [, given = ''] = /^Bearer (.*)$/i.exec(headers.authorization ?? '') ?? [];
  // Digests are of one length, so the time of the comparison does not tell the token's either.
  if (!timingSafeEqual(digestOf(given), digestOf(token)))
    throw new Refusal(401, 'The console needs its token');
}

const digestOf = (text: string) => hash('sha256', text, 'buffer');
