import { eventually, pod, priorityClass, TestCluster } from '@tender/harness';
import { listPages, Reflector } from '@tender/kube';
import { createLogger } from '@tender/service';
import { expect, onTestFinished, test } from 'vitest';
import { POD_FIELDS } from './pod-fields.js';

const PODS = '/api/v1/namespaces/default/pods';

const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

function chosenOf({ metadata, spec, status }) {
  const times = ['creationTimestamp', 'deletionTimestamp'];
  const conditionOf = (one) => pick(one, 'type', 'status', 'lastTransitionTime', 'reason', 'message');
  return JSON.parse(
    JSON.stringify({
      metadata: pick(
        metadata,
        'name',
        'namespace',
        'uid',
        'resourceVersion',
        'generation',
        'labels',
        'annotations',
        ...times,
      ),
      spec: pick(spec, 'nodeName', 'schedulerName', 'priority', 'schedulingGates'),
      status: {
        ...pick(status, 'phase', 'nominatedNodeName'),
        conditions: status.conditions?.map(conditionOf),
      },
    }),
    (_key, value) => value ?? undefined,
  );
}

test("the API server's protobuf gives the same as its JSON, in lists, watches and errors", async () => {
  const cluster = await TestCluster.start();
  const stop = new AbortController();
  onTestFinished(() => cluster.stop());
  onTestFinished(() => stop.abort());
  const { kube } = cluster;
  const list = (query) => Array.fromAsync(listPages(kube, PODS, { fields: POD_FIELDS, query }));
  expect(await list()).toMatchObject([{ items: [] }]);
  const watched = new Map();
  await new Reflector(kube, {
    path: PODS,
    fields: POD_FIELDS,
    log: createLogger('error'),
    signal: stop.signal,
    upsert: (one) => watched.set(one.metadata.name, one),
    remove: () => undefined,
  }).synced;

  await cluster.create(
    priorityClass('low', -5),
    pod('bound', { nodeName: 'n1', finalizers: ['example.com/keep'] }),
    pod('gated', { schedulingGates: [{ name: 'a' }, { name: 'b' }], labels: { empty: '' } }),
    pod('waiting', { priorityClassName: 'low', annotations: { note: 'é🙂'.repeat(30_000) } }),
  );
  const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no room' };
  const conditions = [{ ...condition, lastTransitionTime: '2030-01-02T03:04:05Z' }];
  await kube.patch(`${PODS}/waiting/status`, 'merge', { status: { conditions, nominatedNodeName: 'n2' } });
  await kube.delete(`${PODS}/bound`);

  const expected = (await kube.get(PODS)).items.map(chosenOf);
  expect((await list())[0].items).toEqual(expected);
  await eventually(() => expect([...watched.values()]).toEqual(expected));
  await expect(list({ fieldSelector: 'spec.nothing=1' })).rejects.toThrow(
    /field label not supported.*HTTP 400/,
  );
});
