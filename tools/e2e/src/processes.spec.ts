import { traceIdOf } from '@tender/contracts';
import {
  checkPods,
  eventually,
  inGang,
  isBinding,
  node,
  numbered,
  play,
  pod,
  priorityClass,
  skipWithout,
} from '@tender/harness';
import { startJaeger } from '@tender/sandbox';
import { assert, expect } from 'vitest';
import { test } from './fixtures.js';

interface JaegerTrace {
  spans: {
    spanID: string;
    operationName: string;
    processID: string;
    references: { spanID: string }[];
    startTime: number;
    duration: number;
  }[];
  processes: Record<string, { serviceName: string }>;
}

async function fetchTrace(jaegerUrl: string, traceId: string): Promise<JaegerTrace> {
  const response = await fetch(`${jaegerUrl}/api/traces/${traceId}`);
  expect(response.status).toBe(200);
  return (await response.json()).data[0];
}

/** Each span as `SERVICE: NAME`, with the name of its parent. */
async function readTrace(jaegerUrl: string, traceId: string): Promise<string[]> {
  const { spans, processes } = await fetchTrace(jaegerUrl, traceId);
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

test('one pod is one trace through three processes, and each has its probes and metrics, and stops cleanly', async ({
  cluster,
  skip,
}) => {
  await skipWithout(skip, 'jaeger-all-in-one');
  const jaeger = await startJaeger(cluster.servers);
  assert(jaeger, 'this test needs Jaeger');
  const variables = { OTEL_EXPORTER_ZIPKIN_ENDPOINT: jaeger.zipkinUrl };
  const services = SERVICES.map((service) => ({
    ...service,
    tender: cluster.run(service.name, { variables }),
  }));
  await Promise.all(services.map(({ tender }) => tender.ready()));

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
  for (const { name, metric, tender } of services) {
    expect(await tender.probe('/healthz')).toEqual({ status: 200, text: 'ok\n' });
    await eventually(async () => {
      expect(await tender.probe('/readyz')).toEqual({
        status: 200,
        text: `${name}: active\nNATS: ok\nAPI server: ok\n`,
      });
      // The barrier's own pod passes through the queue too.
      expect(await tender.metric(metric)).toBe({ queue: 3, offers: 1, binder: 2 }[name]);
    });
    expect(await tender.metric('tender_service_active', { service: name })).toBe(1);
  }
  for (const { tender } of services) {
    expect(await tender.stop('SIGTERM')).toBe(0);
    expect(tender.output).not.toContain('"level":"error"');
  }
});

test('a service that starts without NATS and the API server is alive but not ready until both are there', async ({
  cluster,
}) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const outage = proxy.inject(() => true, { kind: 'answer', status: 503 });
  const expectUnready = async (tender, cause) => {
    await eventually(async () =>
      expect(await tender.probe('/readyz')).toEqual({ status: 503, text: expect.stringMatching(cause) }),
    );
    expect((await tender.probe('/healthz')).status).toBe(200);
  };

  await cluster.loseNats(async () => {
    for (const name of ['queue', 'queue', 'offers', 'binder']) cluster.run(name, { kubeconfig });
    for (const tender of cluster.tenders) await expectUnready(tender, /NATS: not connected\n.*HTTP 503/);
  });
  for (const tender of cluster.tenders) await expectUnready(tender, /NATS: ok\n.*HTTP 503/);
  const [impatient, ...rest] = cluster.tenders;
  expect(await impatient.stop('SIGTERM')).toBe(0);
  outage.lift();

  await play(cluster, [{ create: [node('n1'), pod('a')] }, { expect: { a: 'n1' } }]);
  for (const tender of rest)
    await eventually(async () => expect((await tender.probe('/readyz')).status).toBe(200));
});

test('binders share the work, and take over the orders of one that stops, freezes or dies', async ({
  cluster,
}) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  // No claim is fenced in this test, so only the stream can pass an order on.
  const steady = cluster.up({ flags: ['--claim-timeout', '1h'] });
  const victims = ['SIGTERM', 'SIGSTOP', 'SIGKILL'].map((signal) => ({
    signal,
    binder: cluster.run('binder', { kubeconfig }),
  }));
  await Promise.all(cluster.tenders.map((tender) => tender.ready()));
  await cluster.create(...numbered('n', 10).map((name) => node(name)));
  const names = [];
  const addPodsUntil = (check) =>
    eventually(async () => {
      names.push(`p${names.length}`);
      await cluster.create(pod(names.at(-1)));
      await check();
    });
  await addPodsUntil(async () => {
    for (const tender of [steady, ...victims.map(({ binder }) => binder)])
      expect(await tender.metric('tender_binder_bindings_total', { outcome: 'bound' })).toBeGreaterThan(0);
  });

  const held = proxy.inject(isBinding, { kind: 'hold' });
  await addPodsUntil(() => expect(held.caught.length).toBeGreaterThanOrEqual(2 * victims.length));
  for (const { binder, signal } of victims) binder.signal(signal);

  await eventually(() => checkPods(cluster, Object.fromEntries(names.map((name) => [name, 'bound']))));
  for (const { url } of held.caught)
    await eventually(async () =>
      expect(await cluster.eventsOf(url.pathname.split('/').at(-2))).toHaveLength(1),
    );
});

test('a binder that stops leaves its unwritten events to another', async ({ cluster }) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const held = proxy.inject(({ url }) => url.pathname.endsWith('/events'), { kind: 'hold' });
  const leaving = cluster.run('binder', { kubeconfig });
  for (const name of ['queue', 'offers']) cluster.run(name);
  // More than the binder writes at once, so that some are left to hand over.
  const names = numbered('p', 80);
  await cluster.create(node('n1'), ...names.map((name) => pod(name)));
  await eventually(async () =>
    expect(await leaving.metric('tender_binder_bindings_total', { outcome: 'bound' })).toBe(names.length),
  );
  const staying = await cluster.run('binder').ready();
  await eventually(() => expect(held.caught).not.toEqual([]));
  const queued = await leaving.metric('tender_binder_events_queued');
  expect(queued).toBeGreaterThan(0);

  leaving.signal('SIGTERM');

  await eventually(async () =>
    expect(await staying.metric('tender_binder_events_total', { outcome: 'written' })).toBe(queued),
  );
  held.lift();
  expect(await leaving.exited()).toBe(0);
  for (const name of names) expect(await cluster.eventsOf(name)).toMatchObject([{ reason: 'Scheduled' }]);
});

test("every span lies within its pod's life", async ({ cluster, skip }) => {
  await skipWithout(skip, 'jaeger-all-in-one');
  const jaeger = await startJaeger(cluster.servers);
  const tender = await cluster.up({ variables: { OTEL_EXPORTER_ZIPKIN_ENDPOINT: jaeger.zipkinUrl } }).ready();
  const whole = { requests: { cpu: '4' } };
  const members = numbered('g', 2).map((name) => pod(name, { annotations: inGang('g', 2) }));
  await cluster.create(
    node('n1'),
    priorityClass('high', 1000, 'PreemptLowerPriority'),
    pod('victim', { nodeName: 'n1', terminationGracePeriodSeconds: 0, ...whole }),
  );

  const before = Date.now();
  await play(cluster, [
    { create: [pod('waiter', whole)] },
    { expect: { waiter: 'waits' } },
    { create: [pod('urgent', { priorityClassName: 'high', ...whole }), ...members] },
    { expect: { urgent: 'n1', g0: 'n1', g1: 'n1' } },
    { create: [node('n2')] },
    { expect: { waiter: 'n2' } },
  ]);
  await tender.stop();
  const after = Date.now();

  const expected = { waiter: [], urgent: ['evict'], g0: [], g1: [] };
  for (const [name, more] of Object.entries(expected)) {
    const traceId = traceIdOf((await cluster.pod(name)).metadata.uid);
    const spans = await eventually(async () => {
      const { spans } = await fetchTrace(jaeger.uiUrl, traceId);
      expect(new Set(spans.map((span) => span.operationName))).toEqual(
        new Set(['schedule pod', 'match', 'bind', ...more]),
      );
      return spans;
    });
    // Jaeger's times are in microseconds.
    for (const { operationName, startTime, duration } of spans) {
      expect(startTime / 1000, `the start of ${operationName}`).toBeGreaterThanOrEqual(before);
      expect((startTime + duration) / 1000, `the end of ${operationName}`).toBeLessThanOrEqual(after);
    }
  }
});
