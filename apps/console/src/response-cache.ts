import { msSince, now } from '@tender/async';
import { HttpError } from './http-error.js';

const MIN_TTL_MS = 2000;
const MAX_TTL_MS = 10_000;
/**
 * The TTL is this multiple of the time that the response took, so that a large or busy Tender is queried less
 * often.
 */
const TTL_FACTOR = 10;

/** Shares one response among the requests for a key for a short time, and limits the number of keys. */
export class ResponseCache<Body> {
  private readonly entries = new Map<string, Promise<Body>>();

  constructor(private readonly max: number) {}

  async get(key: string, load: () => Promise<Body>): Promise<Body> {
    const known = this.entries.get(key);
    if (known) return known;
    if (this.entries.size >= this.max) throw new HttpError(429, 'The console has too many questions at once');
    const startedAt = now();
    const response = load();
    this.entries.set(key, response);
    const expireIn = (ms: number) => setTimeout(() => this.entries.delete(key), ms).unref();
    response.then(
      () => expireIn(Math.min(Math.max(msSince(startedAt) * TTL_FACTOR, MIN_TTL_MS), MAX_TTL_MS)),
      () => expireIn(MIN_TTL_MS),
    );
    return response;
  }
}
