import type { Histogram, Link, Span } from '@opentelemetry/api';
import { msSince, now } from '@tender/async';
import { traceParentOf } from '@tender/bus';
import type { Pod } from '@tender/kube-model';
import type { Tracing } from '@tender/service';
import type { Instant } from '@tender/time';

/** The root span of each pod's trace, from its arrival in the queue until it leaves. */
export class PodSpans {
  private readonly open = new Map<string, { span: Span; since: Instant }>();

  constructor(
    private readonly tracing: Tracing,
    private readonly secondsInQueue: Histogram,
  ) {}

  begin({ metadata: { uid, namespace, name } }: Pod): void {
    if (this.open.has(uid)) return;
    const attributes = { 'k8s.namespace.name': namespace, 'k8s.pod.name': name, 'k8s.pod.uid': uid };
    this.open.set(uid, {
      span: this.tracing.startForPod(uid, 'schedule pod', { attributes }),
      since: now(),
    });
  }

  end(uid: string): void {
    const entry = this.open.get(uid);
    if (!entry) return;
    this.open.delete(uid);
    entry.span.end();
    this.secondsInQueue.record(msSince(entry.since) / 1000);
  }

  /** Without this, the spans of these pods would be left with a parent that never arrives. */
  abandonAll(): void {
    for (const { span } of this.open.values()) span.addEvent('the queue stopped leading').end();
    this.open.clear();
  }

  traceParent(uid: string): string | undefined {
    const span = this.open.get(uid)?.span;
    return span && traceParentOf(span);
  }

  links(uids: readonly string[]): Link[] {
    return uids.flatMap((uid) => {
      const span = this.open.get(uid)?.span;
      return span?.isRecording() ? { context: span.spanContext() } : [];
    });
  }
}
