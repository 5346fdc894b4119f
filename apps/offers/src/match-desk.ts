import { SpanKind, type Context, type Counter, type Histogram } from '@opentelemetry/api';
import { contextOfTraceParent, traceParentOf } from '@tender/bus';
import type { Claim, MatchRequest, Verdict } from '@tender/contracts';
import { SECONDS_BUCKETS, type Bell, type Term } from '@tender/service';
import type { Ledger } from './ledger.js';
import type { Outbox } from './outbox.js';
import type { OffersContext } from './settings.js';

/** The queue's watch can be a moment ahead of ours. */
const UNSEEN_HOLD_MS = 50;
/** Holding the reply is what paces the queue while the window is full. */
const WINDOW_HOLD_MS = 250;
/** Small orders spread over the binders. */
const CLAIMS_AN_ORDER = 32;
/** Watches, Leases and questions get their turn at least this often. */
const MAX_BATCH_MS = 50;

/** Answers the queue's batches from the ledger, and sends the claims on. */
export class MatchDesk {
  private readonly verdicts: Counter;
  private readonly batchSeconds: Histogram;

  constructor(
    private readonly context: OffersContext,
    private readonly term: Term,
    private readonly ledger: Ledger,
    private readonly outbox: Outbox,
    private readonly ledgerChanged: Bell,
  ) {
    this.verdicts = context.meter.createCounter('tender_offers_verdicts_total', {
      description: 'Answers to the queue, by kind',
    });
    this.batchSeconds = context.meter.createHistogram('tender_offers_batch_seconds', {
      description: 'Time spent matching one batch',
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
  }

  async answer({ pods }: MatchRequest, parent: Context): Promise<Verdict[]> {
    const { ledger } = this;
    await this.hold(WINDOW_HOLD_MS, () => ledger.window.admits(pods.length, performance.now()));
    const unseen = pods.filter(({ uid }) => !ledger.knows(uid));
    await this.hold(UNSEEN_HOLD_MS, () => unseen.every(({ uid }) => ledger.knows(uid)));
    if (!this.term.holds() || this.context.signal.aborted) throw new Error('the ledger is stopping');

    const span = this.context.tracing.start(
      'match batch',
      { kind: SpanKind.SERVER, attributes: { 'tender.pods': pods.length } },
      parent,
    );
    const startedAt = performance.now();
    const claims: Claim[] = [];
    const verdicts: Verdict[] = [];
    for (const pod of pods) {
      // After one pod is deferred, those behind it must not overtake it.
      const stopped = verdicts.at(-1)?.kind === 'deferred' || performance.now() - startedAt > MAX_BATCH_MS;
      verdicts.push(stopped ? { kind: 'deferred' } : this.match(pod, claims));
    }
    while (claims.length > 0)
      void this.outbox.send({ kind: 'bind', claims: claims.splice(0, CLAIMS_AN_ORDER) }, span);
    this.batchSeconds.record((performance.now() - startedAt) / 1000);
    for (const [kind, { length }] of Map.groupBy(verdicts, (verdict) => verdict.kind))
      this.verdicts.add(length, { kind });
    span.end();
    return verdicts;
  }

  private match({ uid, trace }: MatchRequest['pods'][number], claims: Claim[]): Verdict {
    const startTime = performance.now();
    const { verdict, claim, newReason } = this.ledger.match(uid, startTime);
    // A pod that waits for days must not grow a span a minute.
    if (!claim && !newReason) return verdict;
    const attributes =
      verdict.kind === 'waits' ? { 'tender.reason': verdict.message } : { 'k8s.node.name': claim?.node };
    const span = this.context.tracing.startForPod(
      uid,
      'match',
      { startTime, attributes },
      contextOfTraceParent(trace),
    );
    if (claim) claims.push({ ...claim, trace: traceParentOf(span) });
    span.end();
    return verdict;
  }

  private async hold(ms: number, done: () => boolean): Promise<void> {
    const until = performance.now() + ms;
    const { signal } = this.term;
    while (!done() && !signal.aborted && performance.now() < until)
      await this.ledgerChanged.wait(until - performance.now(), signal);
  }
}
