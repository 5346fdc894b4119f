import {
  SpanKind,
  type Attributes,
  type Context,
  type Counter,
  type Histogram,
  type Span,
} from '@opentelemetry/api';
import type { Notifier } from '@tender/async';
import { contextOfTraceParent, traceParentOf } from '@tender/bus';
import type { MatchRequest, Verdict } from '@tender/contracts';
import { now, SECONDS_BUCKETS, type Leadership } from '@tender/service';
import { Decider, type Decision } from './decider.js';
import type { Ledger } from './ledger.js';
import { ordersFor } from './orders.js';
import type { Outbox } from './outbox.js';
import type { OffersContext } from './settings.js';

/** The queue's watch can be a moment ahead of ours. */
const UNSEEN_HOLD_MS = 50;
/** Holding the reply is what paces the queue while the window is full. */
const WINDOW_HOLD_MS = 250;
/** Watches, Leases and questions get their turn at least this often. */
const MAX_BATCH_MS = 50;

/** Answers the queue's batches from the ledger, and sends the orders on. */
export class MatchDesk {
  private readonly decider: Decider;
  private readonly verdicts: Counter;
  private readonly batchSeconds: Histogram;

  constructor(
    private readonly context: OffersContext,
    private readonly leadership: Leadership,
    private readonly ledger: Ledger,
    private readonly outbox: Outbox,
    private readonly ledgerChanged: Notifier,
  ) {
    this.decider = new Decider(ledger);
    this.verdicts = context.meter.createCounter('tender_offers_verdicts_total', {
      description: 'Answers to the queue, by kind',
    });
    this.batchSeconds = context.meter.createHistogram('tender_offers_batch_seconds', {
      description: 'Time spent matching one batch',
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
  }

  resumeGangs(): void {
    const startedAt = now();
    this.send(this.decider.resumeGangs(startedAt).map((decision) => this.traceClaims(decision, startedAt)));
  }

  async answer({ pods }: MatchRequest, parent: Context): Promise<Verdict[]> {
    const { ledger } = this;
    await this.hold(WINDOW_HOLD_MS, () => ledger.claims.window.admits(pods.length, now()));
    const unseen = pods.filter(({ uid }) => !ledger.knows(uid));
    await this.hold(UNSEEN_HOLD_MS, () => unseen.every(({ uid }) => ledger.knows(uid)));
    if (!this.leadership.holds() || this.context.signal.aborted) throw new Error('the ledger is stopping');

    const span = this.context.tracing.start(
      'match batch',
      { kind: SpanKind.SERVER, attributes: { 'tender.pods': pods.length } },
      parent,
    );
    const startedAt = now();
    const decisions: Decision[] = [];
    for (const pod of pods) {
      // After one pod is deferred, those behind it must not overtake it.
      const stopped = decisions.at(-1)?.verdict.kind === 'deferred' || now() - startedAt > MAX_BATCH_MS;
      decisions.push(stopped ? { verdict: { kind: 'deferred' } } : this.match(pod));
    }
    this.send(decisions, span);
    const verdicts = decisions.map(({ verdict }) => verdict);
    this.batchSeconds.record((now() - startedAt) / 1000);
    for (const [kind, { length }] of Map.groupBy(verdicts, (verdict) => verdict.kind))
      this.verdicts.add(length, { kind });
    span.end();
    return verdicts;
  }

  private match(pod: MatchRequest['pods'][number]): Decision {
    const startedAt = now();
    const decision = this.decide(pod, startedAt);
    const { verdict, newReason } = decision;
    // A pod that waits for days must not grow a span a minute.
    if (newReason && verdict.kind === 'waits')
      this.span(pod.uid, pod.trace, startedAt, { 'tender.reason': verdict.message });
    return this.traceClaims(decision, startedAt);
  }

  /** A pod that the rules cannot handle must not cost the rest of its batch their orders. */
  private decide(pod: MatchRequest['pods'][number], at: number): Decision {
    try {
      return this.decider.match(pod, at);
    } catch (err) {
      this.context.log.error({ err, uid: pod.uid }, 'could not match a pod');
      return {
        verdict: {
          kind: 'waits',
          message: 'Tender failed to judge this pod. The log of its offers service has the error.',
        },
      };
    }
  }

  private traceClaims(decision: Decision, startedAt: number): Decision {
    for (const claim of decision.claims ?? [])
      claim.trace = this.span(claim.pod.uid, claim.trace, startedAt, { 'k8s.node.name': claim.node });
    return decision;
  }

  private span(
    uid: string,
    parent: string | undefined,
    startTime: number,
    attributes: Attributes,
  ): string | undefined {
    const span = this.context.tracing.startForPod(
      uid,
      'match',
      { startTime: new Date(startTime), attributes },
      contextOfTraceParent(parent),
    );
    span.end();
    return traceParentOf(span);
  }

  private send(decisions: readonly Decision[], span?: Span): void {
    for (const order of ordersFor(decisions, this.ledger.evictions.strict))
      void this.outbox.send(order, span);
  }

  private async hold(ms: number, done: () => boolean): Promise<void> {
    const until = now() + ms;
    const { signal } = this.leadership;
    while (!done() && !signal.aborted && now() < until) await this.ledgerChanged.wait(until - now(), signal);
  }
}
