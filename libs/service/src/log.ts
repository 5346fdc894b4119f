import { isSpanContextValid, type Span } from '@opentelemetry/api';
import { pino, type Logger } from 'pino';
import pretty from 'pino-pretty';

export type { Logger };

const SECRET_FIELDS = ['token', 'password', 'authorization', 'key'].flatMap((field) => [field, `*.${field}`]);

/** Logs go to standard error: readable lines on a terminal, JSON lines anywhere else. */
export function createLogger(level: string): Logger {
  const destination = process.stderr.isTTY
    ? pretty({ destination: 2, sync: true, singleLine: true, colorize: true })
    : pino.destination({ dest: 2, sync: true });
  return pino(
    { level, base: undefined, redact: SECRET_FIELDS, formatters: { level: (label) => ({ level: label }) } },
    destination,
  );
}

/** The fields that tie a log line to a pod and to its trace. */
export function aboutPod(pod: { namespace: string; name: string }, span?: Span) {
  const context = span?.spanContext();
  return {
    pod: `${pod.namespace}/${pod.name}`,
    trace_id: context && isSpanContextValid(context) ? context.traceId : undefined,
  };
}
