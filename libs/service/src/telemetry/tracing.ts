import {
  INVALID_SPAN_CONTEXT,
  isValidTraceId,
  ROOT_CONTEXT,
  trace,
  type Context,
  type Span,
  type SpanOptions,
  type Tracer,
} from '@opentelemetry/api';
import { setGlobalErrorHandler } from '@opentelemetry/core';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { RandomIdGenerator, TracerProvider } from '@opentelemetry/sdk-trace';
import { msSince, now } from '@tender/async';
import { traceIdOf } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { LONG_AGO } from '@tender/time';
import type { Logger } from './log.js';
import type { TraceConfig } from './trace-config.js';

const TRACE_WARNING_INTERVAL_MS = 60_000;
const NO_SPAN = trace.wrapSpanContext(INVALID_SPAN_CONTEXT);

export interface StartOptions extends Omit<SpanOptions, 'startTime'> {
  /**
   * Never a number: the SDK would guess which clock it came from, and Jaeger refuses a whole batch for one
   * fraction of a microsecond. Convert an Instant with `dateOf`.
   */
  readonly startTime?: Date;
}

/** The spans of one service. Without a config, every span is one shared span that records nothing. */
export class Tracing {
  private readonly provider?: TracerProvider;
  private readonly tracer?: Tracer;
  private chosenTraceId?: string;

  constructor(
    service: string,
    private readonly config: TraceConfig | undefined,
  ) {
    if (!config) return;
    const random = new RandomIdGenerator();
    this.provider = new TracerProvider({
      resource: resourceFromAttributes({ 'service.name': `tender-${service}` }).merge(
        detectResources({ detectors: [envDetector] }),
      ),
      sampler: config.sampler,
      spanProcessors: [config.createProcessor()],
      spanLimits: { linkCountLimit: 1024 },
      idGenerator: {
        generateTraceId: () => this.chosenTraceId ?? random.generateTraceId(),
        generateSpanId: () => random.generateSpanId(),
      },
    });
    this.tracer = this.provider.getTracer('tender');
  }

  start(name: string, options?: StartOptions, parent: Context = ROOT_CONTEXT): Span {
    return this.tracer?.startSpan(name, options, parent) ?? NO_SPAN;
  }

  /** A span in the pod's own trace. Its id is the pod's UID, so it stays one trace across restarts. */
  startForPod(uid: string, name: string, options?: StartOptions, parent?: Context): Span {
    if (!this.tracer) return NO_SPAN;
    const traceId = traceIdOf(uid);
    this.chosenTraceId = isValidTraceId(traceId) ? traceId : undefined;
    const span = this.start(name, options, parent);
    this.chosenTraceId = undefined;
    return span;
  }

  /** For spans that are recorded on another service's behalf. The caller shuts it down. */
  onBehalfOf(service: string): Tracing {
    return new Tracing(service, this.config);
  }

  async shutdown(): Promise<void> {
    await this.provider?.shutdown();
  }
}

export function warnOfLostSpans(log: Logger): void {
  let warnedAt = LONG_AGO;
  setGlobalErrorHandler((error) => {
    if (msSince(warnedAt) < TRACE_WARNING_INTERVAL_MS) return;
    warnedAt = now();
    log.warn(`cannot export traces: ${messageOf(error)}`);
  });
}
