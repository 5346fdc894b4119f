import { SpanKind, SpanStatusCode, type Counter } from '@opentelemetry/api';
import { contextOfTraceParent, type Delivery } from '@tender/bus';
import type { Claim } from '@tender/contracts';
import { messageOf, type EventRecorder } from '@tender/kube';
import { aboutPod, type ServiceContext } from '@tender/service';
import { bind } from './bind.js';
import type { Slots } from './slots.js';

/** Carries out orders, and reports each outcome as an event, a span and a count. */
export class Binder {
  private readonly outcomes: Counter;

  constructor(
    private readonly context: ServiceContext,
    private readonly slots: Slots,
    private readonly events: EventRecorder,
    private readonly signal: AbortSignal,
  ) {
    this.outcomes = context.meter.createCounter('tender_binder_bindings_total', {
      description: 'Claims handled, by outcome',
    });
  }

  /** Never rejects. A claim that it cannot settle stays in the ledger, which fences it in time. */
  async carryOut({ order, repeated }: Delivery): Promise<void> {
    await Promise.all(order.claims.map((claim) => this.slots.run(() => this.settle(claim, repeated))));
  }

  private async settle(claim: Claim, repeated: boolean): Promise<void> {
    const { kube, log, tracing } = this.context;
    const { pod, node } = claim;
    const options = { kind: SpanKind.CLIENT, attributes: { 'k8s.node.name': node } };
    const span = tracing.startForPod(pod.uid, 'bind', options, contextOfTraceParent(claim.trace));
    const outcome = await bind(kube, claim, repeated, this.signal).catch(
      (error: unknown) =>
        ({ kind: 'unsettled', reason: `could neither bind nor fence: ${messageOf(error)}` }) as const,
    );
    if (outcome.kind === 'bound') {
      const note = `Successfully assigned ${pod.namespace}/${pod.name} to ${node}`;
      this.events.record({ pod, type: 'Normal', reason: 'Scheduled', action: 'Binding', note });
    } else if (outcome.kind === 'refused') {
      this.events.record({
        pod,
        type: 'Warning',
        reason: 'FailedScheduling',
        action: 'Binding',
        note: outcome.reason,
      });
    }
    if ('reason' in outcome) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: outcome.reason });
      log.warn(aboutPod(pod, span), outcome.reason);
    } else if (log.isLevelEnabled('debug')) {
      log.debug({ ...aboutPod(pod, span), node }, outcome.kind);
    }
    this.outcomes.add(1, { outcome: outcome.kind });
    span.setAttribute('tender.outcome', outcome.kind).end();
  }
}
