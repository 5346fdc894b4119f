import { SpanKind, SpanStatusCode, type Counter, type Span } from '@opentelemetry/api';
import { contextOfTraceParent, type Delivery } from '@tender/bus';
import type { Claim, Eviction } from '@tender/contracts';
import { messageOf, type EventRecorder } from '@tender/kube';
import { aboutPod, type ServiceContext } from '@tender/service';
import type { Api } from './api.js';
import { bind, fenceClaim, type Outcome } from './bind.js';
import { evict } from './evict.js';
import { launch } from './launch.js';
import { PreBinder, type PreBindFailure } from './pre-bind.js';
import type { Semaphore } from './semaphore.js';

/** Carries out orders, and reports each outcome as an event, a span and a count. */
export class Binder {
  private readonly api: Api;
  private readonly preBinder: PreBinder;
  private readonly bindings: Counter;
  private readonly evictions: Counter;

  constructor(
    private readonly context: ServiceContext,
    private readonly semaphore: Semaphore,
    private readonly events: EventRecorder,
    signal: AbortSignal,
  ) {
    this.api = { kube: context.kube, signal };
    this.preBinder = new PreBinder(this.api, semaphore);
    this.bindings = context.meter.createCounter('tender_binder_bindings_total', {
      description: 'Claims handled, by outcome',
    });
    this.evictions = context.meter.createCounter('tender_binder_evictions_total', {
      description: 'Victims of preemption, by outcome',
    });
  }

  /** Never rejects. A claim that it cannot settle stays in the ledger, which fences it in time. */
  async carryOut({ order, repeated }: Delivery): Promise<void> {
    if (order.kind === 'evict')
      await this.semaphore.runEach(order.evictions, (eviction) => this.evict(eviction, order.strict));
    else if (order.kind === 'gang') await this.bindTogether(order.claims, repeated, order.gang);
    else await Promise.all(order.claims.map((claim) => this.bindTogether([claim], repeated)));
  }

  private async bindTogether(claims: readonly Claim[], repeated: boolean, gang?: string): Promise<void> {
    const { api } = this;
    const spans = new Map(claims.map((claim) => [claim, this.startSpan('bind', claim.pod.uid, claim)]));
    const annotations = new Map<Claim, object | undefined>();
    const needsPreparing = claims.length > 1 || claims.some((claim) => claim.volumes ?? claim.launch);
    const launchTask = async (claim: Claim) =>
      void annotations.set(claim, await launch(this.context.bus, claim, spans.get(claim), api.signal));
    const failure = needsPreparing ? await this.preBinder.prepare(claims, launchTask) : undefined;
    const settle = (claim: Claim) =>
      failure
        ? fenceClaim(api, claim, reasonFor(failure, gang), repeated)
        : bind(api, claim, repeated, annotations.get(claim));
    await this.semaphore.runEach([...spans], ([claim, span]) => this.report(claim, span, settle(claim)));
  }

  private async report({ pod, node }: Claim, span: Span, settled: Promise<Outcome>): Promise<void> {
    const { log } = this.context;
    const outcome = await settled.catch(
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
    if ('reason' in outcome) this.fail(pod, span, outcome.reason);
    else if (log.isLevelEnabled('debug')) log.debug({ ...aboutPod(pod, span), node }, outcome.kind);
    this.bindings.add(1, { outcome: outcome.kind });
    span.setAttribute('tender.outcome', outcome.kind).end();
  }

  private async evict(eviction: Eviction, strict: boolean): Promise<void> {
    const { victim, node, preemptorUid } = eviction;
    const span = this.startSpan('evict', preemptorUid, eviction).setAttribute(
      'tender.victim',
      `${victim.namespace}/${victim.name}`,
    );
    try {
      const evicted = await evict(this.api, eviction, this.context.settings.schedulerName, strict);
      this.evictions.add(1, { outcome: evicted ? 'evicted' : 'gone' });
      if (!evicted) return;
      const note = `Preempted by pod ${preemptorUid} on node ${node}`;
      // The version is part of the event's name. A constant gives each victim one event.
      this.events.record({
        pod: { ...victim, version: 'any' },
        type: 'Normal',
        reason: 'Preempted',
        action: 'Preempting',
        note,
      });
      this.context.log.info(aboutPod(victim, span), note);
    } catch (error) {
      this.evictions.add(1, { outcome: 'refused' });
      this.fail(victim, span, `could not evict: ${messageOf(error)}`);
    } finally {
      span.end();
    }
  }

  private startSpan(name: string, uid: string, { node, trace }: { node: string; trace?: string }): Span {
    const options = { kind: SpanKind.CLIENT, attributes: { 'k8s.node.name': node } };
    return this.context.tracing.startForPod(uid, name, options, contextOfTraceParent(trace));
  }

  private fail(pod: { namespace: string; name: string }, span: Span, message: string): void {
    span.setStatus({ code: SpanStatusCode.ERROR, message });
    this.context.log.warn(aboutPod(pod, span), message);
  }
}

function reasonFor({ claim, step, problem }: PreBindFailure, gang: string | undefined): string {
  if (gang !== undefined)
    return `Gang ${gang} could not start, because ${claim.pod.name} cannot be bound to ${claim.node}: ${problem}`;
  return step === 'launch'
    ? `The launch on ${claim.node} failed: ${problem}`
    : `The volumes for ${claim.node} could not be bound: ${problem}`;
}
