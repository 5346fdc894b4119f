import { isSpanContextValid, type Span } from '@opentelemetry/api';
import { pino, type Logger, type LoggerOptions } from 'pino';
import { prettyFactory } from 'pino-pretty';

export type { Logger };

const SECRET_FIELDS = ['token', 'password', 'authorization', 'key'].flatMap((field) => [field, `*.${field}`]);

/** Logs go to standard error: readable lines on a terminal, JSON lines anywhere else. */
export function createLogger(level: string): Logger {
  // Once the terminal is closed every write fails, and that must not cut the shutdown short.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  const readable = prettyFactory({ singleLine: true, colorize: true });
  const destination = {
    write: (line: string) => process.stderr.write(process.stderr.isTTY ? readable(line) : line),
  };
  return pino(optionsOf(level), destination);
}

/** JSON lines, for a log that must stay off standard error. */
export function createLoggerTo(level: string, write: (line: string) => void): Logger {
  return pino(optionsOf(level), { write });
}

const optionsOf = (level: string): LoggerOptions => ({
  level,
  base: undefined,
  redact: SECRET_FIELDS,
  formatters: { level: (label) => ({ level: label }) },
});

/** The fields that tie a log line to a pod and to its trace. */
export function aboutPod(pod: { namespace: string; name: string }, span?: Span) {
  const context = span?.spanContext();
  return {
    pod: `${pod.namespace}/${pod.name}`,
    trace_id: context && isSpanContextValid(context) ? context.traceId : undefined,
  };
}
