import { SpanStatusCode, type Attributes, type Counter, type Histogram } from '@opentelemetry/api';
import { msSince, now } from '@tender/async';
import { hasCode, messageOf } from '@tender/kube';
import { SECONDS_BUCKETS, type ServiceContext } from '@tender/service';

/** The service's spans, counters and histograms. */
export class Telemetry {
  readonly stockWrites: Counter;
  private readonly writes: Counter;
  private readonly seconds: Histogram;

  constructor(private readonly context: ServiceContext) {
    const { meter } = context;
    this.stockWrites = meter.createCounter('tender_endpoints_stock_writes_total', {
      description: 'Writes of a stock controller that were seen despite --replace-controllers',
    });
    this.writes = meter.createCounter('tender_endpoints_writes_total', {
      description: 'Writes to the API server, by resource, verb and outcome',
    });
    this.seconds = meter.createHistogram('tender_endpoints_publish_seconds', {
      description: "Time to write one Service's changes, by resource",
      advice: { explicitBucketBoundaries: SECONDS_BUCKETS },
    });
  }

  async count<T>(resource: string, verb: string, request: Promise<T>): Promise<T> {
    try {
      const reply = await request;
      this.writes.add(1, { resource, verb, outcome: 'written' });
      return reply;
    } catch (error) {
      this.writes.add(1, { resource, verb, outcome: hasCode(error, 409) ? 'conflict' : 'failed' });
      throw error;
    }
  }

  /** Times the writes for the Service with this key. */
  async traceWrites(resource: string, key: string, attributes: Attributes, work: () => Promise<unknown>) {
    const startedAt = now();
    const [namespace, name] = key.split('/');
    const span = this.context.tracing.start(`publish ${resource}`, {
      attributes: { 'k8s.namespace.name': namespace, 'k8s.service.name': name, ...attributes },
    });
    try {
      await work();
      this.seconds.record(msSince(startedAt) / 1000, { resource });
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      throw error;
    } finally {
      span.end();
    }
  }
}
