import { jetstream } from '@nats-io/jetstream';
import { ClaimStream } from '@tender/bus';
import {
  CLAIMS,
  DUE,
  EXPLAIN,
  LEFT_EVENTS,
  NEXT_TRIES,
  OFFERS,
  presenceOf,
  RECOVERED,
  VERDICTS,
} from '@tender/contracts';
import { eventually, node, play, pod } from '@tender/harness';
import { expect } from 'vitest';
import { joinBus } from './bus-client.js';
import { test } from './fixtures.js';

const MALFORMED = [
  { payload: '', cause: 'not JSON' },
  { payload: '{"v":1,"body":', cause: 'not JSON' },
  { payload: new Uint8Array([0xff, 0xfe, 0x00]), cause: 'not JSON' },
  { payload: 'null', cause: 'malformed' },
  { payload: '{"v":99,"body":{}}', cause: 'schema version 99' },
  { payload: '{"v":1,"body":"text"}', cause: 'expected object' },
  { payload: '{"v":1,"error":"only replies carry errors"}', cause: 'malformed' },
];
const CALLS = [DUE, EXPLAIN, LEFT_EVENTS, NEXT_TRIES, presenceOf('queue'), presenceOf('offers')];
const TIMEOUT = { timeout: 30_000 };

const STILL_SCHEDULES = [{ create: [node('n1'), pod('a')] }, { expect: { a: 'n1' } }];

test('a malformed request is answered with its fault', async ({ cluster }) => {
  await cluster.up().ready();
  const bus = await joinBus(cluster);
  const errorFor = async (subject: string, payload: string | Uint8Array) =>
    (await bus.connection.request(subject, payload, TIMEOUT)).json<{ error?: string }>().error;

  for (const call of CALLS) {
    for (const { payload, cause } of MALFORMED)
      expect(await errorFor(bus.subjectOf(call), payload)).toContain(cause);
  }
  const batch = (pods: object[]) => errorFor(bus.subjectOf(DUE), JSON.stringify({ v: 1, body: { pods } }));
  expect(await batch([{ uid: 7 }])).toContain('pods.0.uid');
  expect(
    await batch(Array.from({ length: 10_000 }, () => ({ uid: 'x', version: '1', quiet: true }))),
  ).toContain('pods: Too big');

  await play(cluster, STILL_SCHEDULES);
});

test('a malformed message on any subject or in the stream is logged once, with its fault', async ({
  cluster,
}) => {
  const tender = await cluster.up().ready();
  const bus = await joinBus(cluster);
  const claims = `${bus.subjectOf(CLAIMS)}.${await new ClaimStream(bus).epoch()}`;
  const refusalsOn = (subject: string) =>
    tender.output.split('\n').filter((line) => line.includes(`"${subject}"`));

  for (const subject of [...[VERDICTS, OFFERS, ...CALLS].map((topic) => bus.subjectOf(topic)), claims]) {
    for (const { payload } of MALFORMED) bus.connection.publish(subject, payload);
    await eventually(() =>
      expect(refusalsOn(subject)).toEqual(MALFORMED.map(({ cause }) => expect.stringContaining(cause))),
    );
  }
  // The order of a newer version is not destroyed: a binder that can read it, as this test can, still gets it.
  const binders = await jetstream(bus.connection).consumers.get('tender_tender_claims', 'binders');
  await eventually(async () => {
    const order = await binders.next({ expires: 30_000 });
    expect(order?.json()).toMatchObject({ v: 99 });
    order.ack();
  });
  // Two services listen here.
  for (const { payload } of MALFORMED) bus.connection.publish(bus.subjectOf(RECOVERED), payload);
  await eventually(() => expect(refusalsOn(bus.subjectOf(RECOVERED))).toHaveLength(2 * MALFORMED.length));

  await play(cluster, STILL_SCHEDULES);
  expect(tender.output).not.toContain('"level":"error"');
});

test('well-formed messages about pods that do not exist harm nothing', async ({ cluster }) => {
  const tender = await cluster.up().ready();
  const bus = await joinBus(cluster);
  const stream = new ClaimStream(bus);
  const ghost = { uid: 'ghost', namespace: 'default', name: 'ghost', version: '1' };

  bus.publish(VERDICTS, { verdict: { kind: 'voided' }, uids: [ghost.uid] });
  await stream.append((await stream.epoch()) ?? 0, 'ghost', {
    kind: 'bind',
    claims: [{ pod: ghost, node: 'n1', trace: 'not a traceparent' }],
  });
  const reply = await bus.request(
    DUE,
    { pods: [{ uid: ghost.uid, version: '1', quiet: true }] },
    { timeoutMs: TIMEOUT.timeout },
  );

  expect(reply).toEqual({});
  await eventually(async () =>
    expect(await tender.metric('tender_binder_bindings_total', { outcome: 'voided' })).toBe(1),
  );
  await play(cluster, STILL_SCHEDULES);
});
