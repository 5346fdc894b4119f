import type { Counter } from '@opentelemetry/api';
import { every, msSince, now, sleep, WorkQueue } from '@tender/async';
import { clipText, MAX_ANSWER_LENGTH, type GatewayRequest, type RequestKind } from '@tender/contracts';
import { ignoring, messageOf, Reflector, requestsPath, retrying } from '@tender/kube';
import { Backlog, type RequestRef } from './backlog.js';
import type { GatewayContext } from './settings.js';

const NAMESPACES_AT_ONCE = 4;
const REMOVALS_AT_ONCE = 2;
/** After each answer, its namespace pauses for as long as the answer took, within these bounds. */
const MIN_PAUSE_MS = 20;
const MAX_PAUSE_MS = 1000;
/** A gateway that has lost NATS waits this long before taking a request, so that a connected one takes it first. */
const DISCONNECTED_DELAY_MS = 1000;
const SWEEP_MS = 2000;
const WRITE = { attempts: 3, timeoutMs: 5000 };

/** Returns the packed answer. The message of an error that it throws goes to the caller. */
export type RequestHandler<Spec> = (spec: Spec, namespace: string | undefined) => Promise<string>;

/** Answers the requests of one kind, round-robin by namespace, and deletes abandoned ones. */
export class RequestController<Spec> {
  readonly synced: Promise<void>;
  private readonly backlog: Backlog;
  private readonly namespaces: WorkQueue<string | undefined>;
  private readonly inFlight = new Set<Promise<void>>();
  private readonly outcomes: Counter;

  constructor(
    private readonly context: GatewayContext,
    private readonly kind: RequestKind,
    private readonly answer: RequestHandler<Spec>,
  ) {
    const { kube, log, meter, settings, signal } = context;
    this.backlog = new Backlog(settings.schedulerName, settings.gatewayRequestAge);
    this.outcomes = meter.createCounter('tender_gateway_requests_total', {
      description: 'Requests through the API server, by kind and outcome',
    });
    const onError = (error: unknown) => log.warn(`could not handle a ${kind.kind}: ${messageOf(error)}`);
    this.namespaces = new WorkQueue({
      concurrency: NAMESPACES_AT_ONCE,
      signal,
      work: (namespace) => this.serveNext(namespace),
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
        if (state === 'queued') this.namespaces.add(request.metadata.namespace);
        if (state === 'queue-full') removals.add(request.metadata.uid);
      },
      remove: (uid) => this.backlog.forget(uid),
    }).synced;
    every(SWEEP_MS, signal, () => {
      // The queue repeats a failed removal by itself.
      if (removals.size === 0) for (const { uid } of this.backlog.abandoned(Date.now())) removals.add(uid);
    });
  }

  /** Call it after the signal aborts. Waits for the requests in flight. */
  async finish(): Promise<void> {
    await Promise.allSettled(this.inFlight);
  }

  private async serveNext(namespace: string | undefined): Promise<void> {
    const { bus, signal } = this.context;
    if (!bus.connected) await sleep(DISCONNECTED_DELAY_MS, signal);
    const ref = this.backlog.next(namespace, Date.now());
    if (!ref || signal.aborted) return;
    const startedAt = now();
    const serving = this.serve(ref);
    this.inFlight.add(serving);
    await serving.finally(() => this.inFlight.delete(serving));
    await sleep(Math.min(Math.max(msSince(startedAt), MIN_PAUSE_MS), MAX_PAUSE_MS), signal);
    this.namespaces.add(namespace);
  }

  /**
   * Only the gateway that wins the `takenBy` write continues, since reading a page or inviting a host must
   * happen once.
   */
  private async serve(ref: RequestRef): Promise<void> {
    const taken = await this.writeStatus(ref, ref.version, { takenBy: this.context.identity });
    if (!taken) return;
    const status = await this.statusFor(taken.spec, ref.namespace);
    this.outcomes.add(1, { kind: this.kind.kind, outcome: status.answer ? 'answered' : 'failed' });
    await this.writeStatus(ref, taken.metadata.resourceVersion, status);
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

  /** Undefined if the request has changed or gone. */
  private writeStatus(ref: RequestRef, resourceVersion: string, status: GatewayRequest['status']) {
    const { attempts, timeoutMs } = WRITE;
    const write = () =>
      this.context.kube.patch<GatewayRequest<Spec>>(
        `${requestsPath(this.kind, ref)}/status`,
        'merge',
        { metadata: { resourceVersion }, status },
        { timeoutMs },
      );
    return retrying(write, { attempts }).catch(ignoring(404, 409));
  }

  private async remove(uid: string): Promise<void> {
    const ref = this.backlog.get(uid);
    if (!ref) return;
    const removed = await this.context.kube
      .delete(requestsPath(this.kind, ref), { preconditions: { uid } })
      .catch(ignoring(404, 409));
    this.backlog.forget(uid);
    if (removed) this.outcomes.add(1, { kind: this.kind.kind, outcome: 'removed' });
  }
}
