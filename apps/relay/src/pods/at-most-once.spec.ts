// What becomes of a pod that must not run twice while its host is out of reach, with time and messages given by hand.
import { annotationsOfTask } from '@tender/contracts';
import { ApiError } from '@tender/kube';
import { expect, onTestFinished, test } from 'vitest';
import { Host } from '../hosts/host.js';
import { loanEndOf, observeLoanEnd } from '../hosts/loan-end.js';
import { locateLog } from '../logs/locate-log.js';
import { protectionPatch } from '../nodes/node-protection.js';
import { statusPatch } from '../nodes/virtual-node.js';
import { atMostOncePodsOf } from './at-most-once.js';
import { JobPolicies } from './job-policies.js';
import { actionFor } from './pod-action.js';

const TIMEOUT_MS = 60_000;
const NOW = Date.parse('2030-01-01T00:00:00Z');
const HOUR_MS = 3_600_000;
const OUT_OF_SERVICE = { taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }] };
const DELETING = { deletionTimestamp: 'then', deletionGracePeriodSeconds: 30 };
const jobs = { waitsForFinalPhase: (uid) => ({ strict: true, loose: false })[uid] };

const ownedBy = (kind: string, uid = '', apiVersion = 'batch/v1') => ({
  ownerReferences: [{ apiVersion, kind, uid, controller: true }],
});

class Bench {
  readonly host = new Host('attic', { epoch: 1, counter: 0 }, TIMEOUT_MS);

  constructor(metadata = {}) {
    const annotations = annotationsOfTask({ taskId: 'a.1', agent: 'one', ports: [] });
    this.host.invitation = {};
    this.host.object = { metadata: { annotations: { 'scheduling.tender/agent': 'one' } } };
    this.host.observePod({
      metadata: { uid: 'a', annotations, ...ownedBy('StatefulSet'), ...metadata },
      spec: { nodeName: 'attic', containers: [{ name: 'app' }] },
      status: { phase: 'Running' },
    });
  }

  report({ state = 'running', at = NOW, ...fields } = {}) {
    const tasks = [{ id: 'a.1', state, status: { phase: state === 'ended' ? 'Succeeded' : 'Running' } }];
    const report = { agent: 'one', revision: 1, answers: this.host.question, loan: {}, tasks, ...fields };
    const isAccepted = this.host.observeReport(report, 0);
    observeLoanEnd(this.host, report, at);
    return isAccepted;
  }

  /** The phase that the pod is left with, or `deleted`. */
  outcomeAt(wallMs = NOW) {
    const { host } = this;
    host.atMostOnce = atMostOncePodsOf(host, { jobs, marginMs: TIMEOUT_MS }, wallMs);
    const { status, finishDeletion } = actionFor(host.pods.get('a'), host, undefined, wallMs);
    return finishDeletion ? 'deleted' : (status?.phase ?? 'Running');
  }

  lose() {
    this.host.addSilence(TIMEOUT_MS);
    return this;
  }
}

test.each([
  ["a StatefulSet's pod", {}, 'Running'],
  ['one that is being deleted', DELETING, 'Running'],
  ['one that has lost its annotations too', { ...DELETING, annotations: {} }, 'Running'],
  [
    'an orphan of one',
    { ownerReferences: [], labels: { 'statefulset.kubernetes.io/pod-name': 'a' } },
    'Running',
  ],
  ['the pod of a Job that waits for a final phase', ownedBy('Job', 'strict'), 'Running'],
  ['that of a Job that cannot be read', ownedBy('Job', 'hidden'), 'Running'],
  ['that of any other Job', ownedBy('Job', 'loose'), 'Failed'],
  ["that of another API's Job", ownedBy('Job', 'hidden', 'batch.volcano.sh/v1alpha1'), 'Failed'],
  ["a ReplicaSet's pod", ownedBy('ReplicaSet'), 'Failed'],
])('when its host is lost or revoked, %s %j is left %s', (_name, metadata, outcome) => {
  const revoked = new Bench(metadata);
  revoked.host.invitation = undefined;
  expect([new Bench(metadata).lose().outcomeAt(), revoked.outcomeAt()]).toEqual([outcome, outcome]);
});

test("the host's last word on an end counts", () => {
  const bench = new Bench();
  bench.report({ state: 'ended' });
  expect(bench.lose().outcomeAt()).toBe('Succeeded');
});

test('a revocation takes the address from a held pod, and gives none that was not allowed to a failed one', () => {
  const [held, other] = [new Bench(), new Bench(ownedBy('ReplicaSet'))];
  held.host.pods.get('a').status.hostIP = '192.0.2.7';
  other.host.invitation.addresses = [];
  const statuses = [held, other].map((bench) => {
    bench.report({ loan: { address: '192.0.2.7' } });
    bench.host.invitation = undefined;
    bench.outcomeAt();
    const { phase, hostIP } = actionFor(bench.host.pods.get('a'), bench.host, undefined, NOW).status;
    return [phase, hostIP];
  });
  expect(statuses).toEqual([
    ['Running', undefined],
    ['Failed', undefined],
  ]);
});

test('a host that says it has gone, and still runs a task, can be revoked', () => {
  const { host } = new Bench();
  const tasks = [{ id: 'a.1', state: 'running' }];
  host.observeReport(
    { agent: 'one', revision: 1, answers: host.question, state: 'gone', loan: {}, tasks },
    0,
  );
  host.invitation = undefined;
  expect(host.contact).toBe('lost');
});

test.each([
  [{ phase: 'Succeeded' }, 'True'],
  [{ phase: 'Failed', reason: 'HostLost' }, 'False'],
])('beside a held pod, a lost host with the pod %j has a Node whose Ready is %s', (status, ready) => {
  const { host } = new Bench().lose();
  const annotations = annotationsOfTask({ taskId: 'b.1', agent: 'one', ports: [] });
  host.observePod({ metadata: { uid: 'b', annotations }, spec: { nodeName: 'attic' }, status });
  const logs = { address: '127.0.0.1', port: 7 };
  const patch = statusPatch(host, undefined, { logs }, undefined, 'now');
  expect(patch.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: ready }));
  expect(patch.daemonEndpoints).toEqual({ kubeletEndpoint: { Port: 7 } });
});

test('the out-of-service taint ends the pod as soon as its host is silent, and no sooner', () => {
  const bench = new Bench();
  bench.host.object.spec = OUT_OF_SERVICE;
  const unheard = bench.outcomeAt();
  bench.report();
  const live = bench.outcomeAt();
  bench.host.addSilence(4000);
  expect([unheard, live, bench.outcomeAt()]).toEqual(['Running', 'Running', 'Failed']);
});

test.each([
  { name: 'the time that is left', reports: [{ endsInMs: HOUR_MS }], end: NOW + HOUR_MS },
  {
    name: "the time that is left, whatever the host's clock makes of `until`",
    reports: [{ endsInMs: HOUR_MS, loan: { until: NOW - HOUR_MS } }],
    end: NOW + HOUR_MS,
  },
  {
    name: 'a report from after the end',
    reports: [{ endsInMs: 1000 }, { endsInMs: 0, at: NOW + HOUR_MS }],
    end: NOW + HOUR_MS,
  },
  {
    name: 'the latest loan, and not a late report or another machine',
    reports: [
      { endsInMs: HOUR_MS, revision: 5 },
      { endsInMs: 0 },
      { endsInMs: 0, revision: 5, agent: 'two' },
    ],
    end: NOW + HOUR_MS,
  },
])('a loan runs out by $name, plus the margin', ({ reports, end }) => {
  const bench = new Bench();
  for (const report of reports) bench.report(report);
  expect(bench.outcomeAt(end + HOUR_MS)).toBe('Running');
  bench.lose();
  expect([-1, 0].map((ms) => bench.outcomeAt(end + TIMEOUT_MS + ms))).toEqual(['Running', 'Failed']);
});

test('a host that promises no end has none, whatever its Node says', () => {
  const bench = new Bench();
  bench.host.object.metadata.annotations['scheduling.tender/loan-ends'] = new Date(NOW).toISOString();
  bench.report({ loan: { until: NOW } });
  expect(bench.lose().outcomeAt(NOW + 1000 * HOUR_MS)).toBe('Running');
});

test('the next relay finds the end on the Node, and leaves it there when it has passed', () => {
  const [first, next] = [new Bench(), new Bench()];
  first.report({ endsInMs: HOUR_MS });
  first.outcomeAt();
  const metadata = protectionPatch(first.host, { metadata: { finalizers: ['example.com/theirs'] } });
  expect(metadata.finalizers).toEqual(['example.com/theirs', 'scheduling.tender/at-most-once']);
  expect(protectionPatch(first.host, { metadata })).toBeUndefined();

  next.host.object = { metadata };
  expect(loanEndOf(next.host)).toBe(NOW + HOUR_MS);
  expect(next.lose().outcomeAt(NOW + 2 * HOUR_MS)).toBe('Failed');
  expect(protectionPatch(next.host, { metadata })).toEqual({ finalizers: ['example.com/theirs'] });
});

test('a second machine takes over only once the pod cannot run on the first', () => {
  const bench = new Bench();
  bench.report();
  const takesOver = () => (bench.outcomeAt(), bench.report({ agent: 'two', tasks: [] }));
  bench.lose();
  expect([takesOver(), bench.outcomeAt()]).toEqual([false, 'Running']);
  bench.host.object.spec = OUT_OF_SERVICE;
  expect([takesOver(), bench.outcomeAt()]).toEqual([true, 'Failed']);
});

test('a Job that may not be listed is unknown, and not absent', async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const kube = { get: () => Promise.reject(new ApiError(403, 'forbidden')) };
  const policies = new JobPolicies(() => undefined);
  await policies.start({ kube, log: { warn() {} } }, stop.signal);
  expect(policies.waitsForFinalPhase('any')).toBeUndefined();
});

test('a relay that has not heard the host still looks there for the log of its pod', () => {
  const pod = { namespace: 'default', name: 'db-0' };
  const { host } = new Bench(pod);
  expect(locateLog([host], pod, () => false)).toMatchObject({ node: 'attic', taskId: 'a.1' });
});
