import type { Dispatcher } from 'undici';
import { FrameworkError, MesosHttpError, type OnInvalidMessage } from './errors.js';
import { ANSWER_TIMEOUT_MS, newDispatcher, post, refusalOf, send, type Endpoint } from './http.js';
import type { FrameworkInfo } from './objects.js';
import { readSchedulerEvents } from './read-events.js';
import type { SchedulerCall, SchedulerEvent } from './scheduler-messages.js';

const API_PATH = '/api/v1/scheduler';
const MAX_REDIRECTS = 5;
const MAX_WAITING_CALLS = 100_000;
const MISSED_HEARTBEATS = 5;
const DEFAULT_HEARTBEAT_SECONDS = 15;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface MesosCredentials {
  readonly principal: string;
  readonly secret: string;
}

export interface SubscribeOptions {
  /** Asked in turn, until one leads or names the leader. */
  readonly masters: URL | readonly URL[];
  readonly credentials?: MesosCredentials;
  /** With `id` to resubscribe. Its `principal` defaults to that of the credentials. */
  readonly framework: FrameworkInfo;
  readonly suppressedRoles: readonly string[];
  /** Ends the attempt, and later the session. */
  readonly signal: AbortSignal;
  readonly onInvalidMessage: OnInvalidMessage;
}

export interface SchedulerSession {
  readonly frameworkId: string;
  /** The leader. */
  readonly master: URL;
  /**
   * What follows SUBSCRIBED, for one reader. It ends quietly after `close` or the signal. Otherwise it
   * throws why the subscription is over; an ERROR event is thrown as a `FrameworkError`.
   */
  readonly events: AsyncIterable<SchedulerEvent>;
  /** Calls go out one at a time, in order. One that fails is not repeated. */
  call(call: SchedulerCall): Promise<void>;
  /** Drops the stream, and the calls that have not gone out. The framework stays registered. */
  close(): void;
}

/** Makes one attempt to subscribe. If no master will have it, throws the most telling failure. */
export async function subscribeScheduler(options: SubscribeOptions): Promise<SchedulerSession> {
  let failure: unknown = new Error('no Mesos master is given');
  for (const master of [options.masters].flat()) {
    const session = new Session(master, options);
    try {
      await session.open();
      return session;
    } catch (error) {
      session.close();
      options.signal.throwIfAborted();
      if (error instanceof FrameworkError) throw error;
      // A refusal says more than a master that is down.
      if (!(failure instanceof MesosHttpError && failure.status < 500)) failure = error;
    }
  }
  throw failure;
}

class Session implements SchedulerSession {
  frameworkId = '';
  events: AsyncIterable<SchedulerEvent> = (async function* () {})();

  readonly #options: SubscribeOptions;
  readonly #over = new AbortController();
  readonly #closed = new Error('the Mesos subscription is closed');
  readonly #onAbort = () => this.close();
  #endpoint: Endpoint;
  #silenceMs = ANSWER_TIMEOUT_MS;
  #lastCall: Promise<unknown> = Promise.resolve();
  #waitingCalls = 0;

  constructor(master: URL, options: SubscribeOptions) {
    const { credentials } = options;
    const login =
      credentials && Buffer.from(`${credentials.principal}:${credentials.secret}`).toString('base64');
    this.#options = options;
    this.#endpoint = {
      url: new URL(master.origin + master.pathname.replace(/\/$/, '') + API_PATH),
      dispatcher: newDispatcher(),
      headers: login ? { authorization: `Basic ${login}` } : {},
      secrets: login ? [login, credentials.secret] : [],
    };
    options.signal.addEventListener('abort', this.#onAbort);
  }

  get master(): URL {
    return new URL(this.#endpoint.url.href.replace(API_PATH, '/'));
  }

  async open(): Promise<void> {
    this.#options.signal.throwIfAborted();
    const deadline = setTimeout(
      () => this.#end(new Error(`${this.master.host} did not confirm the subscription in time`)),
      2 * ANSWER_TIMEOUT_MS,
    );
    try {
      const response = await this.#reachLeader();
      const events = readSchedulerEvents(this.#watched(response.body), this.#options.onInvalidMessage);
      const { value: first } = await events.next();
      if (first?.type === 'ERROR') throw new FrameworkError(first.error.message);
      if (first?.type !== 'SUBSCRIBED') throw new Error('the stream did not start with SUBSCRIBED');
      const streamId = response.headers['mesos-stream-id'];
      if (typeof streamId !== 'string') throw new Error('the master sent no Mesos-Stream-Id');

      const heartbeatSeconds = first.subscribed.heartbeat_interval_seconds ?? DEFAULT_HEARTBEAT_SECONDS;
      this.#silenceMs = Math.min(MISSED_HEARTBEATS * heartbeatSeconds * 1000, LONGEST_TIMER_MS);
      this.#endpoint = {
        ...this.#endpoint,
        headers: { ...this.#endpoint.headers, 'mesos-stream-id': streamId },
      };
      this.frameworkId = first.subscribed.framework_id.value;
      this.events = this.#untilOver(events);
    } finally {
      clearTimeout(deadline);
    }
  }

  call(call: SchedulerCall): Promise<void> {
    if (this.#waitingCalls >= MAX_WAITING_CALLS) {
      return Promise.reject(new Error(`${MAX_WAITING_CALLS} calls already wait for the master`));
    }
    this.#waitingCalls++;
    const sent = this.#lastCall.then(() => this.#send(call)).finally(() => this.#waitingCalls--);
    this.#lastCall = sent.catch(() => undefined);
    return sent;
  }

  close(): void {
    this.#end(this.#closed);
  }

  async #reachLeader(): Promise<Dispatcher.ResponseData> {
    const { framework, credentials, suppressedRoles } = this.#options;
    const call = {
      type: 'SUBSCRIBE',
      framework_id: framework.id,
      subscribe: {
        framework_info: { ...framework, principal: framework.principal ?? credentials?.principal },
        suppressed_roles: suppressedRoles,
      },
    };
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await post(this.#endpoint, call, this.#over.signal);
      if (response.statusCode === 200) return response;
      if (response.statusCode !== 307) throw await refusalOf(response, this.#endpoint);
      await response.body.dump();
      this.#endpoint = { ...this.#endpoint, url: redirected(this.#endpoint.url, response.headers.location) };
    }
    throw new Error(`the masters redirected more than ${MAX_REDIRECTS} times`);
  }

  /** Only time spent waiting for the master counts as silence, not time that the reader takes. */
  async *#watched(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    const watch = () =>
      setTimeout(
        () => this.#end(new Error(`the master was silent for ${this.#silenceMs} ms`)),
        this.#silenceMs,
      );
    let timer = watch();
    try {
      for await (const chunk of chunks) {
        clearTimeout(timer);
        yield chunk;
        timer = watch();
      }
    } finally {
      clearTimeout(timer);
    }
  }

  async *#untilOver(events: AsyncIterable<SchedulerEvent>): AsyncGenerator<SchedulerEvent> {
    try {
      for await (const event of events) {
        this.#over.signal.throwIfAborted();
        if (event.type === 'ERROR') throw new FrameworkError(event.error.message);
        yield event;
      }
      throw new Error('the master ended the stream');
    } catch (error) {
      this.#end(error);
      if (this.#over.signal.reason !== this.#closed) throw this.#over.signal.reason;
    } finally {
      this.close();
    }
  }

  async #send(call: SchedulerCall): Promise<void> {
    this.#over.signal.throwIfAborted();
    try {
      await send(this.#endpoint, { ...call, framework_id: { value: this.frameworkId } });
    } catch (error) {
      if (endsSubscription(error)) this.#end(error);
      throw error;
    }
  }

  /** A call under way may finish: TEARDOWN ends the stream before it is answered. */
  #end(reason: unknown): void {
    if (this.#over.signal.aborted) return;
    this.#over.abort(reason);
    this.#options.signal.removeEventListener('abort', this.#onAbort);
    this.#endpoint.dispatcher.close(() => undefined);
  }
}

/** Where a 307 leads. The credentials follow it, so it may not give up TLS. */
export function redirected(from: URL, location: string | string[] | undefined): URL {
  const to = typeof location === 'string' ? URL.parse(location, from.href) : null;
  if (!to) throw new Error(`${from.host} redirected without a usable Location`);
  if (to.protocol !== 'https:' && to.protocol !== from.protocol) {
    throw new Error(`${from.host} redirected from ${from.protocol} to ${to.protocol}, which is refused`);
  }
  return new URL(to.origin + to.pathname);
}

function endsSubscription(error: unknown): boolean {
  if (!(error instanceof MesosHttpError)) return false;
  if (error.status === 400) return /stream.id|framework cannot be found/i.test(error.text);
  return error.status === 307 || error.status === 403;
}
