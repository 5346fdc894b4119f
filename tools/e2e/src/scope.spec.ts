import { execFile } from 'node:child_process';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { V1PodSpec } from '@kubernetes/client-node';
import { annotationsOfTask } from '@tender/contracts';
import {
  checkEndpoints,
  endpointsOf,
  eventually,
  node,
  numbered,
  play,
  pod,
  readyPod,
  serviceEvents,
  serviceOf,
  servicePath,
  slicesOf,
  TenderProcess,
  type TestCluster,
} from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { leasesPath, listAll, microTime } from '@tender/kube';
import { POD_SPEC_FIELDS } from '@tender/placement';
import { expect } from 'vitest';
import { test } from './fixtures.js';

/** What core/v1 has gained since the server that the tests run: in 1.35, 1.36 and 1.37. */
const NEWER_FIELDS = ['workloadRef', 'schedulingGroup', 'evictionResponders'];

async function ask(cluster: TestCluster, ...words: string[]): Promise<string> {
  const command = new TenderProcess([...words, '--data-dir', cluster.servers.folder('tender')]);
  await command.exited();
  return command.output;
}

test('every field of PodSpec is classified as obeyed, irrelevant or refused', async ({ cluster }) => {
  const { components } = await cluster.kube.get('/openapi/v3/api/v1');
  const served = Object.keys(components.schemas['io.k8s.api.core.v1.PodSpec'].properties);
  const typed = V1PodSpec.getAttributeTypeMap().map(({ baseName }) => baseName);
  expect(served).toContain('containers');
  expect(new Set(Object.keys(POD_SPEC_FIELDS))).toEqual(new Set([...served, ...typed, ...NEWER_FIELDS]));
});

test('--node-selector keeps Tender to its own pool, and says what autoscalers need', async ({ cluster }) => {
  const tender = await cluster.up({ flags: ['--node-selector', 'pool=batch'] }).ready();
  await tender.says(/No node matches Tender's --node-selector pool=batch/);
  expect(await ask(cluster, 'doctor')).toMatch(
    /^warning +pool +no node matches --node-selector pool=batch$/m,
  );
  await play(cluster, [
    { create: [node('theirs', { allocatable: { cpu: '64' } }), node('ours', { labels: { pool: 'batch' } })] },
    { create: numbered('p', 2).map((name) => pod(name, { requests: { cpu: '3' } })) },
    { expect: { p0: 'ours' } },
    { expectReason: { p1: "1 node(s) didn't match the scheduler's node selector" } },
  ]);
  const [why, doctor] = await Promise.all([ask(cluster, 'why', 'p1'), ask(cluster, 'doctor')]);
  expect(why).toMatch(/^Pool: +Autoscalers .* Give the pod the nodeSelector pool=batch\.$/m);
  expect(doctor).toMatch(
    /^warning +pool +autoscalers .* default\/p1\n +-> Give them the nodeSelector pool=batch/m,
  );
  expect(doctor).not.toContain('no node matches');
  await play(cluster, [
    { patch: { node: 'theirs', with: { metadata: { labels: { pool: 'batch' } } } } },
    { expect: { p1: 'theirs' } },
  ]);
});

test('Tenders of different names share a bus, and each takes only its own pods', async ({ cluster }) => {
  await cluster.up().ready();
  await play(cluster, [
    { create: [node('n1'), pod('a'), pod('b', { schedulerName: 'batch.example.com' })] },
    { expect: { a: 'n1', b: 'untouched' } },
  ]);

  await cluster.up({ home: 'batch', variables: { TENDER_SCHEDULER_NAME: 'batch.example.com' } }).ready();
  await play(cluster, [{ create: [pod('c')] }, { expect: { b: 'n1', c: 'n1' } }]);
});

test("pods of further names are Tender's, and it warns when a name's own scheduler runs", async ({
  cluster,
}) => {
  const spec = { holderIdentity: 'a stand-in', leaseDurationSeconds: 3600, renewTime: microTime() };
  await cluster.kube.create(leasesPath('default'), { metadata: { name: 'volcano' }, spec });
  await cluster.kube.create(leasesPath('default'), {
    metadata: { name: 'yunikorn' },
    spec: { ...spec, holderIdentity: '' },
  });
  const tender = await cluster
    .up({ variables: { TENDER_SCHEDULER_NAME: 'tender,volcano,yunikorn' } })
    .ready();
  const big = { requests: { cpu: '3' } };
  await play(cluster, [
    {
      create: [
        node('n1'),
        pod('a'),
        pod('b', { schedulerName: 'volcano', ...big }),
        pod('c', { schedulerName: 'other' }),
      ],
    },
    { expect: { a: 'n1', b: 'n1', c: 'untouched' } },
    { create: [pod('d', { schedulerName: 'yunikorn', ...big })] },
    { expect: { d: 'waits' } },
  ]);
  await cluster.kube.create('/api/v1/namespaces/default/pods/d/binding', {
    metadata: { name: 'd' },
    target: { kind: 'Node', name: 'n1' },
  });

  const warnings = (output: string) =>
    output.match(/(the|another) scheduler .*running[^.\n]*/g)?.map((line) => line.replaceAll('\\', ''));
  const byLease = 'the scheduler "volcano" is running too: it holds the Lease default/volcano';
  const byPod = expect.stringMatching(/^another scheduler named "yunikorn" .* bound default\/d/);
  await eventually(() => expect(warnings(tender.output)).toEqual([byLease, byPod]));

  // It is not told the names.
  const folder = cluster.servers.folder('elsewhere');
  const doctor = new TenderProcess([
    'doctor',
    '--kubeconfig',
    cluster.controlPlane.kubeconfig,
    '--data-dir',
    folder,
  ]);
  await doctor.exited();
  expect(warnings(doctor.output), doctor.output).toEqual([byLease, byPod]);
});

const [scheduler, namespace] = ['scheduling.tender/scheduler', 'scheduling.tender/lease-namespace'];

/** A virtual Node with a pod, and a Service with stale objects, as the Tender with these marks left them. */
async function leaveWork(cluster: TestCluster, name: string, marks: Record<string, string>): Promise<void> {
  await cluster.create(
    node(name, { labels: { 'scheduling.tender/lent': 'true', ...marks } }),
    pod(name, { nodeName: name, status: { phase: 'Running' } }),
    serviceOf(name, { selects: 'app=web' }),
  );
  const taskId = `${(await cluster.pod(name)).metadata.uid}.1`;
  await cluster.patch(
    { pod: name },
    { metadata: { annotations: annotationsOfTask({ taskId, agent: 'one', ports: [] }) } },
  );
  const { uid } = (await cluster.kube.get(servicePath(name).path)).metadata;
  const metadata = (labels: object) => ({
    name,
    labels,
    annotations: { 'scheduling.tender/format': '1', ...marks },
    ownerReferences: [{ apiVersion: 'v1', kind: 'Service', name, uid, controller: true }],
  });
  const manager = 'endpoints.scheduling.tender';
  await cluster.create(
    {
      apiVersion: 'v1',
      kind: 'Endpoints',
      metadata: metadata({ 'endpoints.kubernetes.io/managed-by': manager }),
    },
    {
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: metadata({
        'kubernetes.io/service-name': name,
        'endpointslice.kubernetes.io/managed-by': manager,
      }),
      addressType: 'IPv4',
      endpoints: [],
    },
  );
}

test("another Tender's Nodes, pods and endpoints are left alone, and those of an earlier release are adopted", async ({
  cluster,
}) => {
  await cluster.create(
    node('n1'),
    node('lent', { labels: { 'scheduling.tender/lent': 'true' } }),
    readyPod('web', '192.0.2.1', { labels: { app: 'web' } }),
  );
  await leaveWork(cluster, 'namesake', { [scheduler]: 'tender', [namespace]: 'tender-system' });
  await leaveWork(cluster, 'night', { [scheduler]: 'night' });
  await leaveWork(cluster, 'release', { [scheduler]: 'tender' });
  await expect(cluster.invite('night')).rejects.toThrow('night is a lent host of another Tender');
  const others = () =>
    Promise.all(
      ['namesake', 'night'].flatMap((name) => [
        cluster.kube.get(`/api/v1/nodes/${name}`),
        cluster.pod(name),
        slicesOf(cluster, name),
        endpointsOf(cluster, name),
      ]),
    );
  const before = await others();
  const doomed = (name: string, schedulerName: string, nodeName: string) =>
    pod(name, { namespace: 'doomed', schedulerName, nodeName });
  await cluster.create(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'doomed' } },
    doomed('a-foreign', 'other', 'lent'),
    doomed('b-theirs', 'volcano', 'night'),
    doomed('c-ours', 'volcano', 'lent'),
  );
  await cluster.kube.delete('/api/v1/namespaces/doomed');

  await cluster
    .up({ flags: ['--host-timeout=5s', '--logs-retention=0s', '--scheduler-name=tender,volcano'] })
    .ready();
  await eventually(async () => {
    // Its host has no invitation, so the Node's owner ends the pod and removes the Node.
    expect((await cluster.pod('release')).status.reason).toBe('HostLost');
    expect((await listAll(cluster.kube, '/api/v1/nodes')).map(({ metadata }) => metadata.name)).toEqual([
      'lent',
      'n1',
      'namesake',
      'night',
    ]);
    const deleted = (await listAll(cluster.kube, '/api/v1/namespaces/doomed/pods')).filter(
      ({ metadata }) => metadata.deletionTimestamp,
    );
    expect(deleted.map(({ metadata }) => metadata.name)).toEqual(['c-ours']);
    await checkEndpoints(cluster, 'release', ['192.0.2.1:8080']);
    for (const name of ['namesake', 'night'])
      expect(await serviceEvents(cluster, name)).toEqual([
        expect.stringMatching(/^PublishedByAnotherTender/),
      ]);
  });
  for (const { metadata } of [...(await slicesOf(cluster, 'release')), await endpointsOf(cluster, 'release')])
    expect(metadata).toMatchObject({ name: 'release', annotations: { [namespace]: 'kube-system' } });
  expect(await others()).toEqual(before);
});

test("remove.sh deletes the deployed Tender's Nodes, pods and endpoints, and no other's", async ({
  cluster,
}) => {
  await leaveWork(cluster, 'deployed', { [scheduler]: 'tender', [namespace]: 'tender-system' });
  await leaveWork(cluster, 'release', { [scheduler]: 'tender' });
  await leaveWork(cluster, 'local', { [scheduler]: 'tender', [namespace]: 'kube-system' });
  await leaveWork(cluster, 'night', { [scheduler]: 'night' });
  await cluster.patch({ node: 'deployed' }, { metadata: { finalizers: ['scheduling.tender/at-most-once'] } });
  await cluster.create(pod('waiting'));
  const labels = {
    [scheduler]: 'tender',
    [namespace]: 'kube-system',
    'scheduling.tender/registers': 'tender',
  };
  await cluster.kube.create(leasesPath('kube-system'), { metadata: { name: 'tender.name.tender', labels } });

  const { kubectl } = await findPrograms(['kubectl']);
  const env = {
    PATH: dirname(kubectl) + delimiter + process.env.PATH,
    KUBECONFIG: cluster.controlPlane.kubeconfig,
    KUBECACHEDIR: cluster.servers.folder('kubectl'),
  };
  const remove = () =>
    promisify(execFile)(join(import.meta.dirname, '../../../k8s/remove.sh'), ['--yes'], { env });
  expect((await remove()).stdout).toContain('another Tender, with its Leases in kube-system');
  await cluster.pod('waiting');
  await cluster.kube.delete(`${leasesPath('kube-system')}/tender.name.tender`);
  await remove();

  for (const collection of [
    '/api/v1/nodes',
    '/api/v1/pods',
    '/api/v1/endpoints',
    '/apis/discovery.k8s.io/v1/endpointslices',
  ]) {
    const names = (await listAll(cluster.kube, collection)).map(({ metadata }) => metadata.name);
    expect(
      names.filter((name) => name !== 'kubernetes'),
      collection,
    ).toEqual(['local', 'night']);
  }
});
