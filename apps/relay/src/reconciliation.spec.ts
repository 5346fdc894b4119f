// The relay's decisions about one host and its pods, with time and messages given by hand.
import {
  annotationsOfTask,
  configMapOfRecord,
  MAX_FINISHED_A_HOST,
  MAX_PODS_A_HOST,
  NAMES,
  WantedSet,
} from '@tender/contracts';
import { describe, expect, test } from 'vitest';
import { HostCache } from './hosts/host-cache.js';
import { Host, SILENCE_MS } from './hosts/host.js';
import { wantedOf } from './hosts/wanted-set.js';
import { actionFor } from './pods/pod-action.js';
import { statusOf } from './pods/pod-status.js';

const TIMEOUT_MS = 60_000;
const TIME = '2030-01-01T00:00:00Z';
const LOAN = { resources: {}, labels: {} };
const DELETING = { deletionTimestamp: TIME, deletionGracePeriodSeconds: 30 };
const DAMAGED = { annotations: { [NAMES.taskAnnotation]: 'nonsense' } };

const app = (state: object, ready = false) => ({
  name: 'app',
  image: 'app',
  imageID: '',
  restartCount: 0,
  ready,
  state,
});
const RUNNING = { phase: 'Running', containerStatuses: [app({ running: { startedAt: TIME } }, true)] };
const SUCCEEDED = { phase: 'Succeeded', containerStatuses: [app({ terminated: { exitCode: 0 } })] };

function podOf({ uid = 'a', metadata = {}, spec = {}, phase = 'Running', conditions = [] } = {}) {
  const annotations = annotationsOfTask({ taskId: `${uid}.1`, agent: 'one', ports: [] });
  return {
    metadata: { uid, namespace: 'default', name: 'web', resourceVersion: '2', annotations, ...metadata },
    spec: {
      schedulerName: 'tender',
      nodeName: 'attic',
      containers: [{ name: 'app', image: 'app' }],
      ...spec,
    },
    status: { phase, conditions },
  };
}

const taskOf = (fields = {}) => ({
  id: 'a.1',
  namespace: 'default',
  name: 'web',
  state: 'running',
  status: RUNNING,
  ...fields,
});
const reportOf = (fields = {}) => ({
  agent: 'one',
  revision: 5,
  // Higher than any question in these tests.
  answers: { epoch: 8, counter: 0 },
  loan: LOAN,
  state: 'open',
  tasks: [],
  ...fields,
});

/** Without `tasks`, it has not reported. */
function hostWith({ tasks = undefined, pods = [], silentMs = 0, state = 'open' } = {}) {
  const host = new Host('attic', { epoch: 7, counter: 0 }, TIMEOUT_MS);
  Object.assign(host, {
    invitation: {},
    object: { metadata: { annotations: { [NAMES.agentAnnotation]: 'one' } } },
  });
  for (const pod of pods) host.observePod(pod);
  if (tasks) host.observeReport(reportOf({ tasks, state }), 0);
  host.addSilence(silentMs);
  return host;
}

describe('Host', () => {
  test('falls silent and then is lost, and only a report brings it back', () => {
    const host = hostWith({ tasks: [] });
    const contactAfter = (ms: number) => (host.addSilence(ms), host.contact);
    expect([SILENCE_MS - 1, 1, TIMEOUT_MS - SILENCE_MS - 1, 1].map(contactAfter)).toEqual([
      'live',
      'silent',
      'silent',
      'lost',
    ]);
    expect(host.observeBeat(reportOf())).toBe(true);
    expect(host.contact).toBe('lost');
    host.observeReport(reportOf(), 0);
    expect(host.contact).toBe('live');
  });

  test('after a silence it is in step only once it has applied a new set', () => {
    const host = hostWith({ tasks: [] });
    const applies = (applied = host.number) => (host.observeReport(reportOf({ applied }), 0), host.inSync);
    host.renumber({});
    const old = host.number;
    expect(applies()).toBe(true);
    expect(host.observeBeat(reportOf({ applied: old }))).toBe(false);
    host.addSilence(SILENCE_MS);
    expect(applies(old)).toBe(false);
    expect(host.renumber({})).toBe(true);
    expect([applies(old), applies()]).toEqual([false, true]);
  });

  test('when out of touch, believes only a report that answers its latest question', () => {
    const host = hostWith({ pods: [podOf()] });
    const accepts = (answers) => host.observeReport(reportOf({ answers }), 0);
    const first = host.question;
    expect([accepts({ epoch: 6, counter: 9 }), host.contact]).toEqual([false, 'unheard']);
    expect([accepts(first), host.contact]).toEqual([true, 'live']);
    host.renumber({});
    host.addSilence(SILENCE_MS);
    expect([accepts(first), accepts(host.question)]).toEqual([false, true]);
  });

  test('keeps a running task whose pod its watch has not shown yet', () => {
    const { launches } = wantedOf(hostWith({ tasks: [taskOf()] }), () => undefined);
    expect(launches.map(({ id }) => id)).toEqual(['a.1']);
  });

  test('ignores a report that is older than the last', () => {
    const host = hostWith({ tasks: [taskOf()] });
    expect(host.observeReport(reportOf({ revision: 4 }), 0)).toBe(false);
    expect([...host.tasks.keys()]).toEqual(['a.1']);
  });

  test.each([
    { name: 'a wiped machine is believed after a short silence', bothSpeak: false, waitMs: SILENCE_MS },
    { name: 'a second machine is believed only once the first is lost', bothSpeak: true, waitMs: TIMEOUT_MS },
  ])('$name', ({ bothSpeak, waitMs }) => {
    const host = hostWith({ tasks: [] });
    const other = reportOf({ agent: 'two' });
    expect(host.observeReport(other, 0)).toBe(false);
    if (bothSpeak) host.observeBeat(reportOf());
    host.addSilence(waitMs - 1);
    expect(host.observeReport(other, 0)).toBe(false);
    host.addSilence(1);
    expect(host.observeReport(other, 0)).toBe(true);
    expect(host.agent).toBe('two');
  });
});

describe('HostCache', () => {
  const newCache = () =>
    new HostCache({
      schedulerName: 'tender',
      leaseNamespace: 'ours',
      onPodGone: () => undefined,
      epoch: 7,
      hostTimeout: TIMEOUT_MS,
      onChange: () => undefined,
    });

  test('task annotations on a pod of a real node make no host', () => {
    const cache = newCache();
    cache.observePod(podOf());
    expect(cache.hosts.size).toBe(0);
  });

  const marks = (scheduler, namespace) => ({
    'scheduling.tender/scheduler': scheduler,
    ...(namespace && { 'scheduling.tender/lease-namespace': namespace }),
  });

  test.each([
    { node: marks('tender', 'theirs'), pod: {}, isOurs: false },
    { node: marks('night'), pod: {}, isOurs: false },
    { node: undefined, pod: marks('tender', 'theirs'), isOurs: false },
    { node: undefined, pod: {}, isOurs: true },
    { node: marks('tender'), pod: {}, isOurs: true },
    { node: marks('tender', 'ours'), pod: marks('night', 'edited'), isOurs: true },
  ])(
    'with a host of ours by that name, a pod marked $pod on a Node marked $node is ours: $isOurs',
    ({ node, pod, isOurs }) => {
      const object = podOf();
      Object.assign(object.metadata.annotations, pod);
      for (const isPodFirst of [true, false]) {
        const cache = newCache();
        const host = cache.hostNamed('attic');
        if (isPodFirst) cache.observePod(object);
        if (node) cache.observeNode({ metadata: { uid: 'n', name: 'attic', labels: node } });
        if (!isPodFirst) cache.observePod(object);
        expect([host.pods.has('a'), !!host.object]).toEqual([isOurs, isOurs && !!node]);
      }
    },
  );

  test('a host that is forgotten and invited again gets higher numbers than before', () => {
    const cache = newCache();
    const record = configMapOfRecord({
      format: 1,
      schedulerName: 'tender',
      node: 'attic',
      expiresAt: TIME,
      user: 'u',
    });
    const counters = ['first', 'second'].map((uid) => {
      cache.invitations.observe({
        ...record,
        metadata: { ...record.metadata, uid, namespace: 'kube-system' },
      });
      const host = cache.hosts.get('attic');
      host.renumber({});
      cache.invitations.forget(uid);
      cache.advance(0, 0, 0);
      expect(cache.hosts.size).toBe(0);
      return host.number.counter;
    });
    expect(counters).toEqual([1, 2]);
  });

  test.each([
    { text: '{"format":2}', problem: 'written by a newer Tender (format 2; this one reads 1)' },
    { text: '{', problem: 'not an invitation' },
  ])('the invitation $text admits no host, and is reported as $problem', ({ text, problem }) => {
    const reported = [];
    const cache = new HostCache({
      schedulerName: 'tender',
      onChange() {},
      onDamagedInvitation: (...said) => reported.push(said),
    });
    const metadata = { uid: 'a', namespace: 'kube-system', name: 'tender.host.attic' };
    cache.invitations.observe({ metadata, data: { 'invitation.json': text } });
    expect(reported).toEqual([['kube-system/tender.host.attic', expect.stringContaining(problem)]]);
    expect(cache.hosts.get('attic').invitation).toBeUndefined();
  });

  test('an invitation expires by the wall clock, however little the monotonic one has moved', () => {
    const cache = newCache();
    const host = Object.assign(cache.hostNamed('attic'), { invitation: { expiresAt: TIME } });
    const isInvitedAt = (wallMs) => (cache.advance(0, 0, wallMs), !!host.invitation);
    expect([Date.parse(TIME) - 1, Date.parse(TIME)].map(isInvitedAt)).toEqual([true, false]);
  });
});

describe('a set stays readable', () => {
  const setOf = (host) => WantedSet.parse({ number: host.number, ...wantedOf(host, () => undefined) });

  test('whatever tasks the host invents', () => {
    const tasks = Array.from({ length: 2000 }, (_, index) =>
      taskOf({ id: `x${index}.1`, state: 'accepted' }),
    );
    expect(setOf(hostWith({ tasks })).launches).toHaveLength(MAX_PODS_A_HOST);
  });

  test("whatever a pod's grace period", () => {
    const pod = podOf({ metadata: { ...DELETING, deletionGracePeriodSeconds: 1e16 } });
    expect(setOf(hostWith({ tasks: [taskOf()], pods: [pod] })).pods).toMatchObject([
      { stopWithin: 2 ** 31 - 1 },
    ]);
  });

  test('and keeps an accepted task that damaged annotations still name', () => {
    const pod = podOf({ metadata: { annotations: { [NAMES.taskAnnotation]: 'a.1' } } });
    expect(setOf(hostWith({ tasks: [taskOf({ state: 'accepted' })], pods: [pod] })).pods).toMatchObject([
      { id: 'a.1' },
    ]);
  });
});

describe('actionFor', () => {
  const FOREIGN = { annotations: {} };
  test.each([
    { name: 'nothing is judged before the first report', action: {} },
    { name: 'a silent host keeps its pods', host: { tasks: [], silentMs: SILENCE_MS }, action: {} },
    {
      name: 'a lost host does not',
      host: { tasks: [taskOf()], silentMs: TIMEOUT_MS },
      action: { phase: 'Failed', warning: 'HostLost' },
    },
    {
      name: 'a pod without its task fails',
      host: { tasks: [] },
      action: { phase: 'Failed', warning: 'TaskLost' },
    },
    {
      name: "a namesake's end is not the pod's",
      host: { tasks: [taskOf({ id: 'old.1', state: 'ended', status: SUCCEEDED }), taskOf()] },
      action: { phase: 'Running' },
    },
    {
      name: 'an ended pod never runs again',
      pod: { phase: 'Failed' },
      host: { tasks: [taskOf()] },
      action: {},
    },
    {
      name: 'a deletion waits for the task',
      pod: { metadata: DELETING },
      host: { tasks: [taskOf({ state: 'stopping' })] },
      action: { phase: 'Running' },
    },
    {
      name: 'and is finished after the final status',
      pod: { metadata: DELETING, phase: 'Failed' },
      action: { deletes: true },
    },
    {
      name: 'a damaged pod is reported and followed',
      pod: { metadata: DAMAGED },
      host: { tasks: [taskOf()] },
      action: { phase: 'Running', warning: 'DamagedTaskRecord' },
    },
    {
      name: 'a damaged pod that never ran is only reported',
      pod: { metadata: DAMAGED, phase: 'Pending' },
      host: { tasks: [] },
      action: { warning: 'DamagedTaskRecord' },
    },
    {
      name: 'a damaged pod does not stay Running without a task',
      pod: { metadata: DAMAGED },
      host: { tasks: [] },
      action: { phase: 'Failed', warning: 'TaskLost' },
    },
    {
      name: 'a pod that others bound is left Pending',
      pod: { metadata: FOREIGN, phase: 'Pending' },
      host: { tasks: [] },
      action: {},
    },
    {
      name: 'but can be deleted',
      pod: { metadata: { ...FOREIGN, ...DELETING }, phase: 'Pending' },
      host: { tasks: [] },
      action: { deletes: true },
    },
  ])('$name', (row) => {
    const pod = podOf(row.pod);
    const { status, warning, finishDeletion } = actionFor(
      pod,
      hostWith({ ...row.host, pods: [pod] }),
      undefined,
      0,
    );
    expect({ phase: status?.phase, warning: warning?.reason, deletes: finishDeletion || undefined }).toEqual(
      row.action,
    );
  });
});

describe('statusOf', () => {
  const statusFor = (task: object, pod = podOf()) => statusOf(pod, taskOf(task), { time: TIME });

  test.each([
    {
      name: 'a final phase waits until all has stopped',
      task: { state: 'stopping', status: SUCCEEDED },
      phase: 'Running',
    },
    {
      name: 'a pod that ends by itself may succeed',
      task: { state: 'ended', status: SUCCEEDED },
      phase: 'Succeeded',
    },
    {
      name: 'a disrupted one may not',
      task: { state: 'ended', status: SUCCEEDED, disrupted: true },
      phase: 'Failed',
    },
  ])('$name', ({ task, phase }) => expect(statusFor(task).phase).toBe(phase));

  test('no container of an ended pod is running or ready', () => {
    expect(statusFor({ state: 'ended' }).containerStatuses).toMatchObject([
      { ready: false, state: { terminated: { exitCode: 137 } } },
    ]);
  });

  test("keeps others' conditions, and the time of those that have not changed", () => {
    const evicted = { type: 'DisruptionTarget', status: 'True', reason: 'EvictionByEvictionAPI' };
    const ready = {
      type: 'Ready',
      status: 'True',
      lastProbeTime: null,
      lastTransitionTime: '2029-01-01T00:00:00Z',
    };
    const { conditions } = statusFor({ disrupted: true }, podOf({ conditions: [evicted, ready] }));
    expect(conditions.slice(0, 2)).toEqual([evicted, ready]);
  });

  test.each([
    { name: 'a running pod loses', state: 'running', kept: [] },
    { name: 'an ended pod keeps', state: 'ended', kept: ['hostIP', 'hostIPs', 'podIP', 'podIPs'] },
  ])("$name a host's address that is no longer believed", ({ state, kept }) => {
    const pod = podOf({ spec: { hostNetwork: true } });
    const status = statusOf(pod, taskOf(), { time: TIME, hostIP: '192.0.2.1' });
    const fields = Object.keys(statusFor({ state }, { ...pod, status }));
    expect(fields.filter((field) => field.includes('IP'))).toEqual(kept);
  });

  test('an address outside the lent range is not believed', () => {
    const addressOf = (podIP: string) => statusFor({ status: { ...RUNNING, podIP } }).podIP;
    expect(['10.213.0.2', '192.0.2.1'].map(addressOf)).toEqual(['10.213.0.2', undefined]);
  });
});

describe('wantedOf', () => {
  const wanted = (options: object) => wantedOf(hostWith(options), () => 'hash');
  const kept = { id: 'a.1', hash: 'hash' };

  test.each([
    { name: 'a running pod is listed', pods: [podOf()], listed: [kept] },
    { name: 'a damaged one too', pods: [podOf({ metadata: DAMAGED })], listed: [kept] },
    {
      name: 'a deleted one gets its grace',
      pods: [podOf({ metadata: DELETING })],
      listed: [{ ...kept, stopWithin: 30 }],
    },
    {
      name: 'one that was given up gets none',
      pods: [podOf({ phase: 'Failed' })],
      listed: [{ id: 'a.1', stopWithin: 0 }],
    },
    { name: 'a task is not kept for a namesake', pods: [podOf({ uid: 'b' })], listed: [] },
  ])('$name', ({ pods, listed }) => expect(wanted({ pods, tasks: [taskOf()] }).pods).toEqual(listed));

  test("an earlier relay's launch is kept until its pod is bound", () => {
    const host = hostWith({ tasks: [taskOf({ state: 'accepted', status: undefined })] });
    expect(wantedOf(host, () => 'hash')).toMatchObject({ launches: [{ id: 'a.1' }], pods: [] });
    host.observePod(podOf());
    expect(wantedOf(host, () => 'hash')).toMatchObject({ launches: [], pods: [kept] });
  });

  test('only so many finished pods are kept', () => {
    const uids = Array.from({ length: MAX_FINISHED_A_HOST + 1 }, (_, index) => `p${index}`);
    const pods = uids.map((uid) => podOf({ uid, phase: 'Succeeded' }));
    const tasks = uids.map((uid) => taskOf({ id: `${uid}.1`, state: 'ended' }));
    expect(wanted({ pods, tasks }).pods).toHaveLength(MAX_FINISHED_A_HOST);
  });

  test('a host that is gone is released once its pods have ended and its Node is deleted', () => {
    const host = hostWith({ state: 'gone', tasks: [], pods: [podOf({ phase: 'Failed' })] });
    const released = () => wantedOf(host, () => undefined).released;
    expect(released()).toBeUndefined();
    host.object = undefined;
    expect(released()).toBe(true);
    host.observePod(podOf({ uid: 'b' }));
    expect(released()).toBeUndefined();
  });
});

describe("the host ports in a pod's status", () => {
  const at = (hostPort: number) => [{ container: 'app', protocol: 'TCP', containerPort: 80, hostPort }];
  const recording = (hostPort: number) => [
    {
      type: 'scheduling.tender/HostPorts',
      status: 'True',
      message: JSON.stringify({ format: 1, ports: at(hostPort) }),
    },
  ];

  test.each([
    {
      name: "are the host's, whatever the annotation says",
      annotated: 31005,
      reported: at(31000),
      want: at(31000),
    },
    { name: "are the annotation's if the host reports none", annotated: 31005, want: at(31005) },
    { name: 'but never outside the lent range', annotated: 22, want: [] },
    { name: 'and only the first time', annotated: 31005, conditions: recording(31000), want: at(31000) },
  ])('$name', ({ annotated, reported, conditions, want }) => {
    const pod = podOf({
      metadata: { annotations: annotationsOfTask({ taskId: 'a.1', agent: 'one', ports: at(annotated) }) },
      spec: { containers: [{ name: 'app', image: 'app', ports: [{ containerPort: 80 }] }] },
      conditions,
    });
    const host = hostWith({ pods: [pod] });
    const loan = { ...LOAN, ports: { from: 31000, to: 32000 } };
    host.observeReport(reportOf({ loan, tasks: [taskOf({ ports: reported })] }), 0);
    const written = actionFor(pod, host, undefined, 0).status.conditions;
    const { message } = written.find(({ type }) => type === 'scheduling.tender/HostPorts');
    expect(JSON.parse(message)).toEqual({ format: 1, ports: want });
  });
});
