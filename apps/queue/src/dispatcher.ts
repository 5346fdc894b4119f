import { hash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { msFromNow, msUntil, Notifier, now } from '@tender/async';
import {
  DUE,
  MAX_DUE_A_MESSAGE,
  NEXT_TRIES,
  queueKeyOf,
  RECOVERED,
  VERDICTS,
  type Verdict,
} from '@tender/contracts';
import { messageOf, Reflector, type EventRecorder } from '@tender/kube';
import { awaitsScheduler, podSelectorFor, type Pod } from '@tender/kube-model';
import { observe, SECONDS_BUCKETS, type Leadership, type ServiceContext } from '@tender/service';
import type { Instant } from '@tender/time';
import { ConditionWriter } from './condition-writer.js';
import { POD_FIELDS } from './pod-fields.js';
import { PodQueue, QUEUE_STATES } from './pod-queue.js';
import { PodSpans } from './pod-spans.js';

const HAND_OVER_TIMEOUT_MS = 5000;
const LEDGER_RETRY_MS = 250;
const LEDGER_WARNING_MS = 10_000;
const MAX_SLEEP_MS = 60_000;

/** Hands due pods over to the ledger, and passes its verdicts on to the pods, for one term of leadership. */
export class Dispatcher {
  readonly queue = new PodQueue();
  private readonly work = new Notifier();
  private readonly ledgerBack = new Notifier();
  private readonly signal: AbortSignal;
  private readonly conditions: ConditionWriter;
  private readonly spans: PodSpans;
  private warnAt?: Instant;
  /** Ends the request under way. */
  private request?: AbortController;

  constructor(
    private readonly context: ServiceContext,
    private readonly leadership: Leadership,
    events: EventRecorder,
  ) {
    this.signal = AbortSignal.any([context.signal, leadership.signal]);
    const isBinding = () => this.queue.count('claimed') > 0;
    this.conditions = new ConditionWriter(context.kube, events, context.log, this.signal, isBinding);
    const seconds = context.meter.createHistogram('tender_queue_pod_seconds', {
      description: 'Time from arrival in the queue until the pod is bound or deleted',
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
    this.spans = new PodSpans(context.tracing, seconds);
  }

  async run(): Promise<void> {
    const { queue, signal } = this;
    this.listen();
    // Handing over before the list is whole would let an early page overtake a pod of higher priority.
    await this.watchPods().synced;
    this.context.bus.serve(NEXT_TRIES, signal, ({ uids }) => ({
      tries: uids.map((uid) => queue.nextTryOf(uid, now())),
    }));
    this.context.setPhase('active');
    while (!signal.aborted && this.leadership.holds()) {
      const uids = queue.take(MAX_DUE_A_MESSAGE, now());
      if (uids.length > 0) await this.handOver(uids);
      else await this.work.wait(Math.min(msUntil(queue.nextDueAt()), MAX_SLEEP_MS), signal);
    }
    this.spans.abandonAll();
  }

  private listen(): void {
    const { bus, meter } = this.context;
    bus.subscribe(VERDICTS, this.signal, ({ verdict, uids }) => {
      for (const uid of uids) this.settle(uid, verdict);
      this.work.notify();
    });
    bus.subscribe(RECOVERED, this.signal, () => {
      this.queue.makeAllDue();
      this.work.notify();
      this.ledgerBack.notify();
      // A request that the last ledger took with it would hold up every pod until it timed out.
      this.request?.abort();
    });
    observe(meter, this.signal, [
      {
        name: 'tender_queue_pods',
        description: 'Pending pods, by state',
        read: (report) => QUEUE_STATES.forEach((state) => report(this.queue.count(state), { state })),
      },
    ]);
  }

  private settle(uid: string, verdict: Verdict): void {
    this.queue.settle(uid, verdict, now());
    // Any other verdict means a claim, which a write would void.
    this.conditions.want(uid, verdict.kind === 'waits' ? verdict : undefined);
    if (verdict.kind !== 'starting') return;
    void this.conditions.idle(uid).then(() => {
      this.queue.makeDue(uid);
      this.work.notify();
    });
  }

  private watchPods(): Reflector<Pod> {
    const { kube, log, settings } = this.context;
    return new Reflector<Pod>(kube, {
      path: '/api/v1/pods',
      query: { fieldSelector: podSelectorFor(settings.schedulerNames, 'spec.nodeName=') },
      fields: POD_FIELDS,
      log,
      signal: this.signal,
      upsert: (pod) =>
        awaitsScheduler(pod, settings.schedulerNames) ? this.add(pod) : this.remove(pod.metadata.uid),
      remove: (uid) => this.remove(uid),
    });
  }

  private add(pod: Pod): void {
    const { uid, generation, labels, annotations } = pod.metadata;
    this.queue.observe(
      uid,
      queueKeyOf(pod),
      hash('sha1', JSON.stringify([generation, labels, annotations]), 'base64'),
    );
    this.conditions.observe(pod);
    this.spans.begin(pod);
    this.work.notify();
  }

  private remove(uid: string): void {
    this.queue.remove(uid);
    this.conditions.remove(uid);
    this.spans.end(uid);
  }

  private async handOver(uids: string[]): Promise<void> {
    const { bus, tracing } = this.context;
    const span = tracing.start('request batch', { kind: SpanKind.CLIENT, links: this.spans.links(uids) });
    const pods = uids.flatMap((uid) => {
      const status = this.conditions.statusOf(uid);
      return status ? { uid, ...status, trace: this.spans.traceParent(uid) } : [];
    });
    const request = (this.request = new AbortController());
    const stopping = addAbortListener(this.signal, () => request.abort());
    try {
      await bus.request(DUE, { pods }, { timeoutMs: HAND_OVER_TIMEOUT_MS, span, signal: request.signal });
      this.warnAt = undefined;
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      for (const uid of uids) this.queue.makeDue(uid);
      this.warnOfSilence(error);
      if (!request.signal.aborted) await this.ledgerBack.wait(LEDGER_RETRY_MS, this.signal);
    } finally {
      stopping[Symbol.dispose]();
      span.end();
    }
  }

  /** A short silence is a ledger that recovers. */
  private warnOfSilence(error: unknown): void {
    this.warnAt ??= msFromNow(LEDGER_WARNING_MS);
    if (now() <= this.warnAt) return;
    this.context.log.warn(`pods wait because the offers service does not answer: ${messageOf(error)}`);
    this.warnAt = undefined;
  }
}
