import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { readTraceConfig } from './trace-config.js';
import { Tracing } from './tracing.js';

const LOCAL = 'http://127.0.0.1:9411/api/v2/spans';

function read(env, local?: string) {
  const warnings = [];
  const config = readTraceConfig(env, { warn: (line) => warnings.push(line) }, local);
  return { config, sampler: config?.sampler.toString(), warnings };
}

test('tracing is on only when spans have somewhere to go', () => {
  expect(read({}).config).toBeUndefined();
  expect(read({}, LOCAL).config).toBeDefined();
  expect(read({ OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' }).config).toBeDefined();
  expect(read({ OTEL_TRACES_EXPORTER: 'None' }, LOCAL).config).toBeUndefined();
});

test('enums are read in any case, and an empty variable is unset', () => {
  const { sampler, warnings } = read({
    OTEL_TRACES_EXPORTER: 'CONSOLE',
    OTEL_TRACES_SAMPLER: 'ParentBased_TraceIdRatio',
    OTEL_TRACES_SAMPLER_ARG: '0.25',
    OTEL_EXPORTER_OTLP_PROTOCOL: 'HTTP/PROTOBUF',
    OTEL_SDK_DISABLED: 'False',
    OTEL_BSP_MAX_QUEUE_SIZE: '',
  });
  expect(sampler).toMatch(/^ParentBased\{root=TraceIdRatioBased\{0.25\}/);
  expect(warnings).toEqual([]);
});

test.each([
  ['OTEL_SDK_DISABLED', 'yes'],
  ['OTEL_TRACES_EXPORTER', 'jaeger'],
  ['OTEL_TRACES_SAMPLER', 'xray'],
  ['OTEL_TRACES_SAMPLER_ARG', '2.5'],
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc'],
  ['OTEL_EXPORTER_OTLP_COMPRESSION', 'zstd'],
  ['OTEL_EXPORTER_OTLP_TIMEOUT', '10s'],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'me:secret@collector:4318'],
  ['OTEL_BSP_MAX_QUEUE_SIZE', '-1'],
])('%s=%s is ignored with a warning, and in silence if the SDK is disabled', (name, value) => {
  const { sampler, warnings } = read({ [name]: value }, LOCAL);
  expect(sampler).toMatch(/^ParentBased\{root=AlwaysOnSampler/);
  expect(warnings).toEqual([expect.stringContaining(`ignoring ${name}, which must be`)]);
  expect(warnings[0]).not.toContain(value);
  expect(read({ [name]: value, OTEL_SDK_DISABLED: 'TRUE' }, LOCAL)).toEqual({ warnings: [] });
});

test('spans reach a collector past a bad variable, compressed as an upper-case one says', async () => {
  const requests = [];
  const collector = createServer((request, response) => {
    const { url, headers } = request;
    requests.push([url, headers['content-encoding']]);
    // An earlier answer lets the test close the socket while the body is still being written.
    request.resume().on('end', () => response.end());
  });
  await once(collector.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => collector.close().closeAllConnections());
  const { config } = read({
    OTEL_TRACES_EXPORTER: 'OTLP',
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}/base/`,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'nonsense',
    OTEL_EXPORTER_OTLP_COMPRESSION: 'GZIP',
  });
  const tracing = new Tracing('test', config);
  tracing.start('span').end();
  await tracing.shutdown();
  expect(requests).toEqual([['/base/v1/traces', 'gzip']]);
});
