import type { Counter } from '@opentelemetry/api';
import { every, msSince, now, sleep, WorkQueue } from '@tender/async';
import { clipText, MAX_ANSWER_LENGTH, type GatewayRequest, type RequestKind } from '@tender/contracts';
import { ignoring, messageOf, Reflector, requestsPath, retrying } from '@tender/kube';
import { Backlog, type Ticket } from './backlog.js';
import type { GatewayContext } from './settings.js';

const NAMESPACES_AT_ONCE = 4;
const REMOVALS_AT_ONCE = 2;
/** After each answer a namespace rests for as long as that took, within these bounds. */
const MIN_REST_MS = 20;
const MAX_REST_MS = 1000;
/** A gateway that has lost NATS leaves the others this long to take a request. */
const HEAD_START_MS = 1000;
const SWEEP_MS = 2000;
const WRITE = { attempts: 3, timeoutMs: 5000 };

/** Gives the packed answer. What it throws is told to the caller. */
export type Answerer<Spec> = (spec: Spec, namespace: string | undefined) => Promise<string>;

/** Answers the requests of one kind, namespace by namespace in turn, and removes those that are left behind. */
export class Desk<Spec> {
  readonly synced: Promise<void>;
  private readonly backlog: Backlog;
  private readonly turns: WorkQueue<string | undefined>;
  private readonly inHand = new Set<Promise<void>>();
  private readonly outcomes: Counter;

  constructor(
    private readonly context: GatewayContext,
    private readonly kind: RequestKind,
    private readonly answer: Answerer<Spec>,
  ) {
    const { kube, log, meter, settings, signal } = context;
    this.backlog = new Backlog(settings.schedulerName, settings.gatewayRequestAge);
    this.outcomes = meter.createCounter('tender_gateway_requests_total', {
      description: 'Requests through the API server, by kind and outcome',
    });
    const onError = (error: unknown) => log.warn(`could not handle a ${kind.kind}: ${messageOf(error)}`);
    this.turns = new WorkQueue({
      concurrency: NAMESPACES_AT_ONCE,
      signal,
      work: (namespace) => this.takeTurn(namespace),
      onError,
    });
    const removals = new WorkQueue<string>({
      concurrency: REMOVALS_AT_ONCE,
      signal,
      work: (uid) => this.remove(uid),
      onError,
    });
    this.synced = new Reflector<GatewayRequest>(kube, {
      path: requestsPath(kind),
      log,
      signal,
      upsert: (request) => {
        const state = this.backlog.observe(request);
        if (state === 'waits') this.turns.add(request.metadata.namespace);
        if (state === 'overflows') removals.add(request.metadata.uid);
      },
      remove: (uid) => this.backlog.forget(uid),
    }).synced;
    every(SWEEP_MS, signal, () => {
      // The queue repeats a failed removal by itself.
      if (removals.size === 0) for (const { uid } of this.backlog.abandoned(Date.now())) removals.add(uid);
    });
  }

  /** After the signal: waits for the answers that this gateway owes. */
  async finish(): Promise<void> {
    await Promise.allSettled(this.inHand);
  }

  private async takeTurn(namespace: string | undefined): Promise<void> {
    const { bus, signal } = this.context;
    if (!bus.connected) await sleep(HEAD_START_MS, signal);
    const ticket = this.backlog.next(namespace, Date.now());
    if (!ticket || signal.aborted) return;
    const startedAt = now();
    const serving = this.serve(ticket);
    this.inHand.add(serving);
    await serving.finally(() => this.inHand.delete(serving));
    await sleep(Math.min(Math.max(msSince(startedAt), MIN_REST_MS), MAX_REST_MS), signal);
    this.turns.add(namespace);
  }

  /** Only the gateway whose first write lands goes on, since a page can be read once and a host invited once. */
  private async serve(ticket: Ticket): Promise<void> {
    const taken = await this.writeStatus(ticket, ticket.version, { takenBy: this.context.identity });
    if (!taken) return;
    const status = await this.statusFor(taken.spec, ticket.namespace);
    this.outcomes.add(1, { kind: this.kind.kind, outcome: status.answer ? 'answered' : 'failed' });
    await this.writeStatus(ticket, taken.metadata.resourceVersion, status);
  }

  private async statusFor(spec: Spec, namespace: string | undefined) {
    try {
      if (!this.context.bus.connected) throw new Error("Tender's gateway has lost its connection to NATS");
      const answer = await this.answer(spec, namespace);
      if (answer.length > MAX_ANSWER_LENGTH) throw new Error('the answer is too large for the API server');
      return { answer };
    } catch (error) {
      return { error: clipText(messageOf(error)) || 'the gateway failed' };
    }
  }

  /** Gives nothing if the request has changed or gone. */
  private writeStatus(ticket: Ticket, resourceVersion: string, status: GatewayRequest['status']) {
    const { attempts, timeoutMs } = WRITE;
    const write = () =>
      this.context.kube.patch<GatewayRequest<Spec>>(
        `${requestsPath(this.kind, ticket)}/status`,
        'merge',
        { metadata: { resourceVersion }, status },
        { timeoutMs },
      );
    return retrying(write, { attempts }).catch(ignoring(404, 409));
  }

  private async remove(uid: string): Promise<void> {
    const ticket = this.backlog.get(uid);
    if (!ticket) return;
    const removed = await this.context.kube
      .delete(requestsPath(this.kind, ticket), { preconditions: { uid } })
      .catch(ignoring(404, 409));
    this.backlog.forget(uid);
    if (removed) this.outcomes.add(1, { kind: this.kind.kind, outcome: 'removed' });
  }
}
