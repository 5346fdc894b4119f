import { hash } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { Notifier } from '@tender/async';
import { MATCH, MAX_BATCH, NEXT_TRIES, RECOVERED, queueKeyOf, WAKE, type Verdict } from '@tender/contracts';
import { messageOf, Reflector, type EventRecorder } from '@tender/kube';
import { awaitsScheduler, type Pod } from '@tender/kube-model';
import { observe, SECONDS_BUCKETS, type Leadership, type ServiceContext } from '@tender/service';
import { nextTryOf } from './next-try.js';
import { PodQueue, QUEUE_STATES } from './pod-queue.js';
import { PodSpans } from './pod-spans.js';
import { WaitReporter } from './wait-reporter.js';

const MATCH_TIMEOUT_MS = 10_000;
const LEDGER_RETRY_MS = 250;
const LEDGER_WARNING_MS = 10_000;
const MAX_SLEEP_MS = 60_000;

/** Connects the queue to the pod watch and to the ledger, for one term. */
export class Dispatcher {
  readonly queue = new PodQueue();
  private readonly work = new Notifier();
  private readonly ledgerBack = new Notifier();
  private readonly signal: AbortSignal;
  private readonly reporter: WaitReporter;
  private readonly spans: PodSpans;
  private warnAt?: number;
  /** Ends the request under way. */
  private asking?: AbortController;

  constructor(
    private readonly context: ServiceContext,
    private readonly leadership: Leadership,
    events: EventRecorder,
  ) {
    this.signal = AbortSignal.any([context.signal, leadership.signal]);
    this.reporter = new WaitReporter(
      context.kube,
      events,
      context.log,
      this.signal,
      () => this.queue.count('claimed') > 0,
    );
    const seconds = context.meter.createHistogram('tender_queue_pod_seconds', {
      description: 'Time from arrival in the queue until the pod is bound or deleted',
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
    this.spans = new PodSpans(context.tracing, seconds);
  }

  async run(): Promise<void> {
    const { queue, signal } = this;
    this.listen();
    // Asking before the list is whole would let an early page overtake a pod of higher priority.
    await this.watchPods().synced;
    this.context.bus.serve(NEXT_TRIES, signal, ({ uids }) => ({
      tries: uids.map((uid) => nextTryOf(queue, uid, performance.now())),
    }));
    this.context.setPhase('active');
    while (!signal.aborted && this.leadership.holds()) {
      const uids = queue.take(MAX_BATCH, performance.now());
      if (uids.length > 0) await this.ask(uids);
      else await this.work.wait(Math.min(queue.nextDueAt() - performance.now(), MAX_SLEEP_MS), signal);
    }
    this.spans.abandonAll();
  }

  private listen(): void {
    const { bus, meter } = this.context;
    bus.subscribe(WAKE, this.signal, (wake) => {
      // The reason is out of date, and the pod may have been claimed with its gang.
      for (const uid of wake.uids) this.reporter.want(uid, undefined);
      this.queue.wake(wake, performance.now());
      this.work.notify();
    });
    bus.subscribe(RECOVERED, this.signal, () => {
      this.queue.wakeAll(performance.now());
      this.work.notify();
      this.ledgerBack.notify();
      // A request that the last ledger took with it would hold up every pod until it timed out.
      this.asking?.abort();
    });
    observe(meter, this.signal, [
      {
        name: 'tender_queue_pods',
        description: 'Pending pods, by state',
        read: (report) => QUEUE_STATES.forEach((state) => report(this.queue.count(state), { state })),
      },
    ]);
  }

  private watchPods(): Reflector<Pod> {
    const { kube, log, settings } = this.context;
    return new Reflector<Pod>(kube, {
      path: '/api/v1/pods',
      query: { fieldSelector: `spec.schedulerName=${settings.schedulerName},spec.nodeName=` },
      log,
      signal: this.signal,
      upsert: (pod) =>
        awaitsScheduler(pod, settings.schedulerName) ? this.add(pod) : this.remove(pod.metadata.uid),
      remove: (uid) => this.remove(uid),
    });
  }

  private add(pod: Pod): void {
    const { uid, generation, labels, annotations } = pod.metadata;
    this.queue.observe(
      uid,
      queueKeyOf(pod),
      hash('sha1', JSON.stringify([generation, labels, annotations]), 'base64'),
      performance.now(),
    );
    this.reporter.observe(pod);
    this.spans.begin(pod);
    this.work.notify();
  }

  private remove(uid: string): void {
    this.queue.remove(uid);
    this.reporter.remove(uid);
    this.spans.end(uid);
  }

  private async ask(uids: string[]): Promise<void> {
    const verdicts = await this.request(uids);
    uids.forEach((uid, index) => {
      const verdict = verdicts?.[index] ?? { kind: 'deferred' };
      this.queue.settle(uid, verdict, performance.now());
      if (verdict.kind === 'waits') this.reporter.want(uid, verdict);
      // A write now would void the claim.
      if (verdict.kind === 'claimed') this.reporter.want(uid, undefined);
    });
    if (!verdicts && !this.asking?.signal.aborted) await this.ledgerBack.wait(LEDGER_RETRY_MS, this.signal);
  }

  private async request(uids: string[]): Promise<Verdict[] | undefined> {
    const { bus, tracing, log } = this.context;
    const span = tracing.start('request batch', { kind: SpanKind.CLIENT, links: this.spans.links(uids) });
    const pods = uids.map((uid) => ({ uid, trace: this.spans.traceParent(uid) }));
    const asking = (this.asking = new AbortController());
    const stopping = addAbortListener(this.signal, () => asking.abort());
    try {
      const { verdicts } = await bus.request(
        MATCH,
        { pods },
        { timeoutMs: MATCH_TIMEOUT_MS, span, signal: asking.signal },
      );
      this.warnAt = undefined;
      return verdicts;
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      // A short silence is a ledger that recovers.
      this.warnAt ??= performance.now() + LEDGER_WARNING_MS;
      if (performance.now() > this.warnAt) {
        log.warn(`pods wait because the offers service does not answer: ${messageOf(error)}`);
        this.warnAt = undefined;
      }
      return undefined;
    } finally {
      stopping[Symbol.dispose]();
      span.end();
    }
  }
}
