import { SpanStatusCode } from '@opentelemetry/api';
import { dateOf, msUntil, now, sleep, WorkQueue } from '@tender/async';
import { messageOf } from '@tender/kube';
import type { Namespace } from '@tender/kube-model';
import { observe, SECONDS_BUCKETS, type ServiceContext } from '@tender/service';
import { msBetween, type Instant } from '@tender/time';
import { Pace } from './pace.js';
import { NamespaceGoneError, type Outcome, type Pass } from './pass.js';

/** A namespace holds a place only during a pass, never while it waits. */
const PASSES_AT_ONCE = 16;

interface Termination {
  readonly name: string;
  readonly uid: string;
  readonly pace: Pace;
  readonly gone: AbortController;
}

/** Gives each terminating namespace passes until one says that the work is done. */
export class Terminations {
  private readonly all = new Map<string, Termination>();
  private readonly queue: WorkQueue<Termination>;
  private readonly passSeconds;
  private readonly lentPods;

  constructor(
    private readonly context: ServiceContext,
    private readonly signal: AbortSignal,
    private readonly run: (pass: Pass) => Promise<Outcome>,
  ) {
    const { log, meter } = context;
    this.queue = new WorkQueue({
      concurrency: PASSES_AT_ONCE,
      signal,
      work: (termination) => this.work(termination),
      onError: (err, { name }) => log.error({ err, namespace: name }, 'could not handle a namespace'),
    });
    this.passSeconds = meter.createHistogram('tender_namespaces_pass_seconds', {
      description: 'Time of one pass over a terminating namespace, by outcome',
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
    this.lentPods = meter.createCounter('tender_namespaces_lent_pods_deleted_total', {
      description: 'Pods that were deleted one by one, to take them off lent hosts',
    });
    observe(meter, signal, [
      {
        name: 'tender_namespaces_terminating',
        description: 'Terminating namespaces, by whether their last pass failed',
        read: (report) => {
          const failed = [...this.all.values()].filter(({ pace }) => pace.last?.kind === 'failed').length;
          report(failed, { failing: 'true' });
          report(this.all.size - failed, { failing: 'false' });
        },
      },
    ]);
  }

  observe({ metadata: { name, uid, deletionTimestamp } }: Namespace): void {
    if (!deletionTimestamp || this.all.has(uid)) return;
    // The wait runs on our own clock from now, since the API server's clock may differ.
    const termination = { name, uid, pace: new Pace(now()), gone: new AbortController() };
    this.all.set(uid, termination);
    this.queue.add(termination);
  }

  forget(uid: string): void {
    this.all.get(uid)?.gone.abort();
    this.all.delete(uid);
  }

  private async work(termination: Termination): Promise<void> {
    const { name, uid, pace, gone } = termination;
    const signal = AbortSignal.any([this.signal, gone.signal]);
    if (signal.aborted) return;
    const startedAt = now();
    const outcome = await this.run({
      kube: this.context.kube,
      schedulerName: this.context.settings.schedulerName,
      name,
      uid,
      settledAt: pace.settledAt(startedAt),
      signal,
      countLentPod: () => this.lentPods.add(1),
    }).catch((error: unknown): Outcome => {
      if (gone.signal.aborted || error instanceof NamespaceGoneError) return { kind: 'gone' };
      return { kind: 'failed', reason: messageOf(error) };
    });
    if (this.signal.aborted) return;
    const endedAt = now();
    const nextAt = pace.record(outcome, startedAt, endedAt);
    this.passSeconds.record(msBetween(startedAt, endedAt) / 1000, { outcome: outcome.kind });
    // A namespace that is stuck for days must not grow a span and a line every few seconds.
    if (pace.isNews) this.tell(termination, outcome, startedAt);
    if (nextAt !== undefined) void this.addAt(nextAt, termination, signal);
  }

  private async addAt(time: Instant, termination: Termination, signal: AbortSignal): Promise<void> {
    // A timer may fire a millisecond early.
    while (now() < time && !signal.aborted) await sleep(msUntil(time), signal);
    this.queue.add(termination);
  }

  private tell({ name, uid }: Termination, { kind, reason }: Outcome, startedAt: Instant): void {
    const { log, tracing } = this.context;
    const attributes = { 'k8s.namespace.name': name, 'tender.outcome': kind, 'tender.reason': reason };
    // As with a pod, the trace's id is the UID.
    const span = tracing.startForPod(uid, 'clear namespace', { startTime: dateOf(startedAt), attributes });
    if (kind === 'failed') span.setStatus({ code: SpanStatusCode.ERROR, message: reason });
    span.end();
    if (kind === 'failed') log.warn({ namespace: name }, `could not clear a namespace: ${reason}`);
    else log[kind === 'finalized' ? 'info' : 'debug']({ namespace: name, reason }, `namespace ${kind}`);
  }
}
