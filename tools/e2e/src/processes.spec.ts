import { traceIdOf } from '@tender/contracts';
import { eventually, node, play, pod } from '@tender/harness';
import { startJaeger } from '@tender/sandbox';
import { assert, expect } from 'vitest';
import { test } from './fixtures.js';

interface JaegerTrace {
  spans: { spanID: string; operationName: string; processID: string; references: { spanID: string }[] }[];
  processes: Record<string, { serviceName: string }>;
}

/** Each span as `SERVICE: NAME`, with the name of its parent. */
async function readTrace(jaegerUrl: string, traceId: string): Promise<string[]> {
  const response = await fetch(`${jaegerUrl}/api/traces/${traceId}`);
  expect(response.status).toBe(200);
  const [{ spans, processes }] = (await response.json()).data as [JaegerTrace];
  const nameOf = (id: string) => spans.find(({ spanID }) => spanID === id)?.operationName ?? 'a missing span';
  return spans
    .map(({ operationName, processID, references }) =>
      [
        `${processes[processID]?.serviceName}: ${operationName}`,
        ...references.map(({ spanID }) => nameOf(spanID)),
      ].join(' under '),
    )
    .sort();
}

const SERVICES = [
  { name: 'queue', metric: 'tender_queue_pod_seconds_count' },
  { name: 'offers', metric: 'tender_offers_nodes' },
  { name: 'binder', metric: 'tender_binder_bindings_total' },
];

test('one pod is one trace through three processes', async ({ cluster }) => {
  const jaeger = await startJaeger(cluster.servers);
  assert(jaeger, 'this test needs Jaeger');
  const variables = { OTEL_EXPORTER_ZIPKIN_ENDPOINT: jaeger.zipkinUrl };
  await Promise.all(SERVICES.map(({ name }) => cluster.run(name, { variables }).ready()));

  await play(cluster, [{ create: [node('n1'), pod('a'), pod('b')] }, { expect: { a: 'n1', b: 'n1' } }]);

  for (const name of ['a', 'b']) {
    const traceId = traceIdOf((await cluster.pod(name)).metadata.uid);
    await eventually(async () =>
      expect(await readTrace(jaeger.uiUrl, traceId)).toEqual([
        'tender-binder: bind under match',
        'tender-offers: match under schedule pod',
        'tender-queue: schedule pod',
      ]),
    );
  }
});

test('each service has its probes and metrics, and stops cleanly', async ({ cluster }) => {
  const services = SERVICES.map((service) => ({ ...service, tender: cluster.run(service.name) }));
  await Promise.all(services.map(({ tender }) => tender.ready()));
  await play(cluster, [{ create: [node('n1'), pod('a')] }, { expect: { a: 'n1' } }]);

  for (const { name, metric, tender } of services) {
    expect(await tender.probe('/healthz')).toEqual({ status: 200, text: 'ok\n' });
    await eventually(async () => {
      expect(await tender.probe('/readyz')).toEqual({
        status: 200,
        text: `${name}: active\nNATS: ok\nAPI server: ok\n`,
      });
      // The barrier's own pod passes through the queue too.
      expect(await tender.metric(metric)).toBe(name === 'queue' ? 2 : 1);
    });
    expect(await tender.metric('tender_service_active', { service: name })).toBe(1);
  }
  for (const { tender } of services) {
    expect(await tender.stop('SIGTERM')).toBe(0);
    expect(tender.output).not.toContain('"level":"error"');
  }
});

test('a service that cannot reach the API server is alive but not ready, and still stops cleanly', async ({
  cluster,
}) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  proxy.inject(() => true, { kind: 'answer', status: 503 });

  for (const tender of SERVICES.map(({ name }) => cluster.run(name, { kubeconfig }))) {
    await tender.says(/HTTP 503/);
    expect((await tender.probe('/healthz')).status).toBe(200);
    expect(await tender.probe('/readyz')).toEqual({ status: 503, text: expect.stringContaining('HTTP 503') });
    expect(await tender.stop('SIGTERM')).toBe(0);
  }
});
