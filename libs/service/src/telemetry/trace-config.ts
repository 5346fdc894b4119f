import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ConsoleSpanExporter,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  type Sampler,
  type SpanExporter,
  type SpanProcessor,
} from '@opentelemetry/sdk-trace';
import { z } from 'zod';
import { integer, oneOf } from '../settings/setting-types.js';
import { UsageError } from '../settings/settings.js';

const SAMPLERS = ['always_on', 'always_off', 'traceidratio'] as const;
const RATIO = 'must be a number from 0 to 1';
const count = integer(0, 2 ** 31 - 1);

/** The standard variables that the tracing SDK leaves to its caller. Its exporters read the rest. */
const Variables = z.object({
  OTEL_SDK_DISABLED: z.string().optional(),
  OTEL_TRACES_EXPORTER: oneOf(['otlp', 'zipkin', 'console', 'none']).optional(),
  OTEL_EXPORTER_OTLP_ENDPOINT: z.url('must be a URL').optional(),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: z.url('must be a URL').optional(),
  OTEL_EXPORTER_OTLP_PROTOCOL: oneOf(['http/protobuf']).optional(),
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: oneOf(['http/protobuf']).optional(),
  OTEL_EXPORTER_ZIPKIN_ENDPOINT: z.url('must be a URL').optional(),
  OTEL_TRACES_SAMPLER: oneOf([...SAMPLERS, ...SAMPLERS.map((name) => `parentbased_${name}`)]).default(
    'parentbased_always_on',
  ),
  OTEL_TRACES_SAMPLER_ARG: z.coerce.number(RATIO).min(0, RATIO).max(1, RATIO).default(1),
  // The SDK's own 2,048 would drop most of a burst.
  OTEL_BSP_MAX_QUEUE_SIZE: count.default(65_536),
  OTEL_BSP_SCHEDULE_DELAY: count.default(1000),
  OTEL_BSP_MAX_EXPORT_BATCH_SIZE: count.optional(),
  OTEL_BSP_EXPORT_TIMEOUT: count.optional(),
});

export interface TraceConfig {
  readonly sampler: Sampler;
  createProcessor(): SpanProcessor;
}

/** Undefined if tracing is off. Spans go to `localZipkinUrl` unless the variables say otherwise. */
export function readTraceConfig(env: NodeJS.ProcessEnv, localZipkinUrl?: string): TraceConfig | undefined {
  const result = Variables.safeParse(Object.fromEntries(Object.entries(env).filter(([, value]) => value)));
  if (result.error) {
    throw new UsageError(
      result.error.issues.map(({ path, message }) => `${path.join()} ${message}`).join('\n'),
    );
  }
  const variables = result.data;
  const createExporter = exporterFactory(variables, localZipkinUrl);
  if (!createExporter || variables.OTEL_SDK_DISABLED?.toLowerCase() === 'true') return undefined;
  return {
    sampler: samplerFor(variables.OTEL_TRACES_SAMPLER, variables.OTEL_TRACES_SAMPLER_ARG),
    createProcessor: () =>
      new BatchSpanProcessor({
        exporter: createExporter(),
        maxQueueSize: variables.OTEL_BSP_MAX_QUEUE_SIZE,
        scheduledDelayMillis: variables.OTEL_BSP_SCHEDULE_DELAY,
        maxExportBatchSize: variables.OTEL_BSP_MAX_EXPORT_BATCH_SIZE,
        exportTimeoutMillis: variables.OTEL_BSP_EXPORT_TIMEOUT,
      }),
  };
}

function exporterFactory(
  variables: z.infer<typeof Variables>,
  localZipkinUrl?: string,
): (() => SpanExporter) | undefined {
  const url = variables.OTEL_EXPORTER_ZIPKIN_ENDPOINT ?? localZipkinUrl;
  const hasOtlp = variables.OTEL_EXPORTER_OTLP_ENDPOINT ?? variables.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;
  const factories = {
    otlp: () => new OTLPTraceExporter(),
    zipkin: () => new ZipkinExporter({ url }),
    console: () => new ConsoleSpanExporter(),
    none: undefined,
  };
  return factories[variables.OTEL_TRACES_EXPORTER ?? (hasOtlp ? 'otlp' : url ? 'zipkin' : 'none')];
}

function samplerFor(name: string, ratio: number): Sampler {
  if (name.startsWith('parentbased_')) {
    return new ParentBasedSampler({ root: samplerFor(name.replace('parentbased_', ''), ratio) });
  }
  if (name === 'traceidratio') return new TraceIdRatioBasedSampler(ratio);
  return name === 'always_on' ? new AlwaysOnSampler() : new AlwaysOffSampler();
}
