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
import { traceIdOf } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import type { Logger } from './log.js';
import type { TraceConfig } from './trace-config.js';

const TRACE_WARNING_INTERVAL_MS = 60_000;
const NO_SPAN = trace.wrapSpanContext(INVALID_SPAN_CONTEXT);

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

  /** A `startTime` that is a number is a reading of `performance.now()`. */
  start(name: string, options?: SpanOptions, parent: Context = ROOT_CONTEXT): Span {
    return this.tracer?.startSpan(name, withWholeStartTime(options), parent) ?? NO_SPAN;
  }

  /** A span in the pod's own trace. Its id is the pod's UID, so it stays one trace across restarts. */
  startForPod(uid: string, name: string, options?: SpanOptions, parent?: Context): Span {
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

/** The Zipkin exporter passes fractions of a microsecond on, and Jaeger refuses a whole batch for one. */
function withWholeStartTime(options: SpanOptions | undefined): SpanOptions | undefined {
  if (typeof options?.startTime !== 'number') return options;
  return { ...options, startTime: new Date(Date.now() - Math.round(performance.now() - options.startTime)) };
}

export function warnOfLostSpans(log: Logger): void {
  let warnedAt = -Infinity;
  setGlobalErrorHandler((error) => {
    if (performance.now() - warnedAt < TRACE_WARNING_INTERVAL_MS) return;
    warnedAt = performance.now();
    log.warn(`cannot export traces: ${messageOf(error)}`);
  });
}
