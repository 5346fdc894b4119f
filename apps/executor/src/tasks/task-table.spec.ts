import { HostReport, TaskReport } from '@tender/contracts';
import { expect, test } from 'vitest';
import { fitTasks } from './status.js';
import { TaskTable } from './task-table.js';
import { reportOf, Task } from './task.js';

const GPU = 'nvidia.com/gpu';
const GRACE_MS = 300_000;
const loan = {
  resources: { cpu: 2000, memory: 2 ** 30, pods: 3, [GPU]: 2 },
  ports: { from: 31000, to: 31010 },
  allows: [],
};
const terms = {
  loan,
  devices: { [GPU]: [`${GPU}=0`, `${GPU}=1`] },
  launchGraceMs: GRACE_MS,
  stopTimeoutMs: 20_000,
};

const port = (hostPort) => ({ container: 'main', protocol: 'TCP', containerPort: 80, hostPort });
const launch = (uid, requests = {}, ports = [], version = 1) => ({
  id: `${uid}.${version}`,
  namespace: 'default',
  name: uid,
  requests,
  ports,
});
const bound = (uid, more = {}) => ({ id: `${uid}.1`, hash: 'h1', ...more });
const body = (uid, container = {}, spec = {}) => ({
  metadata: { uid, namespace: 'default', name: uid, labels: {}, annotations: {} },
  spec: { containers: [{ name: 'main', image: 'app', ...container }], ...spec },
  volumes: [],
  registries: [],
});

/** A table beside a runtime that the test moves by hand. */
class Host {
  table = new TaskTable(terms);
  now = 0;
  counter = 0;
  pods = new Map();
  steps = [];
  bodies = {};
  putError;
  firstStatus = { phase: 'Running' };

  want(launches = [], pods = []) {
    this.table.apply({ number: { epoch: 1, counter: ++this.counter }, launches, pods }, this.now);
    return this.settle();
  }

  run(...launches) {
    this.want(launches);
    return this.want(
      [],
      launches.map(({ name }) => bound(name)),
    );
  }

  /** Gives the steps that it took. */
  settle() {
    const from = this.steps.length;
    for (const wanted of this.table.missingBodies()) {
      const uid = wanted.id.split('.')[0];
      const given = this.bodies[uid] ?? body(uid);
      this.table.takeBody(
        wanted,
        typeof given === 'string' ? given : JSON.stringify(given),
        this.now,
        this.now,
      );
    }
    for (let round = 0; round < 4; round++) {
      this.table.observe(this.pods, this.now);
      for (const step of this.table.plan(this.pods, this.now)) this.take(step);
    }
    return this.steps.slice(from).map((step) => `${step.kind} ${step.uid ?? step.pod.body.metadata.uid}`);
  }

  take(step) {
    this.steps.push(step);
    const error = step.kind === 'put' ? this.putError : undefined;
    const uid = step.uid ?? step.pod.body.metadata.uid;
    const pod = this.pods.get(uid);
    if (step.kind === 'put' && !pod && !error)
      this.pods.set(uid, { status: this.firstStatus, stopping: false });
    if (step.kind === 'stop' && pod?.status?.phase === 'Running') pod.stopping = true;
    if (step.kind === 'forget') this.pods.delete(uid);
    this.table.done(step, error, this.now);
  }

  exit(uid, phase = 'Succeeded') {
    this.pods.set(uid, { status: { phase }, stopping: false });
    return this.settle();
  }

  restart() {
    const tasks = JSON.parse(JSON.stringify(this.table.tasks)).map((task) => Task.parse(task));
    this.table = new TaskTable(terms, { applied: this.table.applied, tasks });
    return this.settle();
  }

  task(id) {
    const task = this.table.tasks.find((candidate) => candidate.id === (id.includes('.') ? id : `${id}.1`));
    return task && TaskReport.parse(reportOf(task));
  }
}

test('a set becomes adds, updates and removals, and nothing runs before the Binding', () => {
  const host = new Host();
  expect(host.want([launch('a'), launch('b')])).toEqual([]);
  expect(host.task('a').state).toBe('accepted');
  expect(host.want([launch('c')], [bound('a'), bound('b')])).toEqual(['put a', 'put b']);
  expect(host.want([], [bound('a', { hash: 'h2' }), bound('c')])).toEqual(['stop b', 'put a', 'put c']);
  expect(host.task('b').state).toBe('stopping');
  expect(host.exit('b')).toEqual(['forget b']);
  expect(host.task('b')).toBeUndefined();
  expect(host.task('a').spans.map(({ name }) => name)).toEqual(['accept task', 'fetch pod', 'start pod']);
});

test('a lower set is refused, also after a restart, and an equal one changes nothing', () => {
  const host = new Host();
  host.run(launch('a'));
  expect(host.restart()).toEqual([]);
  const empty = (epoch, counter) =>
    host.table.apply({ number: { epoch, counter }, launches: [], pods: [] }, 0);
  expect([empty(0, 99), empty(1, 1), empty(1, 2)]).toEqual(['stale', 'stale', 'repeated']);
  expect(host.task('a').state).toBe('running');
  expect(empty(2, 0)).toBe('applied');
});

test.each([
  { name: 'too much CPU', second: launch('b', { cpu: 501 }), reason: 'OutOfRoom' },
  { name: 'a resource that is not lent', second: launch('b', { 'example.com/x': 1 }), reason: 'OutOfRoom' },
  { name: 'a port in use', second: launch('b', {}, [port(31000)]), reason: 'PortInUse' },
  { name: 'one port twice', second: launch('b', {}, [port(31001), port(31001)]), reason: 'PortInUse' },
  { name: 'a port outside the range', second: launch('b', {}, [port(22)]), reason: 'PortNotLent' },
  { name: 'a second task for a pod', second: launch('a', {}, [], 2), reason: 'DuplicatePod' },
])('a launch is refused for $name, and harms no other', ({ second, reason }) => {
  const host = new Host();
  host.run(launch('a', { cpu: 1500 }, [port(31000)]));
  expect(host.want([second], [bound('a')])).toEqual([]);
  expect(host.task(second.id)).toMatchObject({ state: 'refused', fault: { reason } });
  expect(host.want([], [bound('a')])).toEqual([]);
  expect(host.table.tasks).toMatchObject([{ id: 'a.1', state: 'running' }]);
});

test("a launch is refused for a port that the host's owner has opened", () => {
  const host = new Host();
  host.table.setUsablePorts([{ from: 31001, to: 31001 }]);
  host.want([launch('a', {}, [port(31000)]), launch('b', {}, [port(31001)])]);
  expect([host.task('a').fault.reason, host.task('b').state]).toEqual(['PortInUse', 'accepted']);
});

test('the number of pods is part of the loan, and a paused host accepts none', () => {
  const host = new Host();
  host.want(['a', 'b', 'c', 'd'].map((uid) => launch(uid)));
  expect(host.task('d').fault.reason).toBe('OutOfRoom');
  host.table.pause('is low on disk');
  host.want([launch('e')]);
  expect([host.table.state, host.task('e').fault.message]).toEqual(['paused', 'the host is low on disk']);
});

test('a repeated launch does nothing, and one that outlasts its grace fails and never runs', () => {
  const host = new Host();
  host.want([launch('a', { cpu: 2000 })]);
  host.now = GRACE_MS - 1;
  host.want([launch('a', { cpu: 2000 })]);
  expect(host.task('a').state).toBe('accepted');
  host.now++;
  host.settle();
  expect(host.task('a')).toMatchObject({
    state: 'ended',
    disrupted: true,
    status: { phase: 'Failed', reason: 'LaunchTimedOut' },
  });
  expect(host.want([], [bound('a')])).toEqual([]);
});

test('a pod that the runtime never takes up fails, but one that cannot be resolved yet waits', () => {
  const host = new Host();
  host.want([launch('a'), launch('b')]);
  host.firstStatus = undefined;
  host.want([], [bound('a'), { id: 'b.1' }]);
  host.now = GRACE_MS;
  expect(host.settle()).toEqual(['stop a']);
  expect(host.task('a')).toMatchObject({ state: 'ended', fault: { reason: 'LaunchTimedOut' } });
  expect(host.task('b').state).toBe('accepted');
});

test('a pod whose launch was never accepted is neither run nor reported', () => {
  const host = new Host();
  host.want([launch('big', { cpu: 9000 })]);
  expect(host.want([], [bound('big'), bound('unknown')])).toEqual([]);
  expect(host.table.tasks).toEqual([]);
});

test.each([
  { given: '{"secret', problem: 'not JSON' },
  {
    given: { ...body('a'), volumes: [{ name: 'v', files: [{ path: '../x', mode: 0, data: '' }] }] },
    problem: 'inside',
  },
  { given: body('other'), problem: 'another pod' },
  { given: body('a', { securityContext: { privileged: true } }), problem: 'does not allow privileged' },
  { given: body('a', {}, { volumes: [{ name: 'v', nfs: {} }] }), problem: 'nfs volume' },
  { given: body('a', { ports: [{ containerPort: 80, hostPort: 22 }] }), problem: 'host port 22/TCP' },
  { given: body('a', { resources: { limits: { [GPU]: '1' } } }), problem: `more ${GPU}` },
  { given: body('a', { resources: { requests: { cpu: '3' } } }), problem: 'more cpu' },
  { given: body('a', { resources: { limits: { cpu: 'secret' } } }), problem: 'malformed' },
  { given: body('a', { ports: 7 }), problem: 'malformed' },
])('an invalid pod fails and harms no other: $problem', ({ given, problem }) => {
  const host = new Host();
  host.bodies.a = given;
  expect(host.run(launch('a'), launch('b'))).toEqual(['put b']);
  expect(host.task('a')).toMatchObject({ state: 'ended', status: { phase: 'Failed', reason: 'InvalidPod' } });
  expect(host.task('a').fault.message).toContain(problem);
  expect(host.task('a').fault.message).not.toContain('secret');
});

test('an invalid update leaves the pod as it is, until a valid one clears the fault', () => {
  const host = new Host();
  host.run(launch('a'));
  host.bodies.a = '{}';
  expect(host.want([], [bound('a', { hash: 'h2' })])).toEqual([]);
  expect(host.task('a')).toMatchObject({ state: 'running', fault: { reason: 'InvalidPod' } });
  delete host.bodies.a;
  expect(host.want([], [bound('a', { hash: 'h3' })])).toEqual(['put a']);
  expect(host.task('a').fault).toBeUndefined();
});

test('a pod that the runtime will not take fails, and a failed update is tried again', () => {
  const host = new Host();
  host.run(launch('a'));
  host.putError = 'no space';
  host.want([launch('b')], [bound('a')]);
  host.want([], [bound('a', { hash: 'h2' }), bound('b')]);
  expect(host.task('a')).toMatchObject({ state: 'running', fault: { reason: 'UpdateFailed' } });
  expect(host.task('b')).toMatchObject({
    state: 'ended',
    status: { reason: 'LaunchFailed', message: 'no space' },
  });
  host.putError = undefined;
  host.now += 5000;
  expect(host.settle()).toEqual(['put a']);
});

test('a launch takes the room of what its set removes, but starts only when that has stopped', () => {
  const host = new Host();
  host.run(launch('a', { cpu: 2000 }));
  expect(host.want([launch('b', { cpu: 2000 })])).toEqual(['stop a']);
  expect(host.want([], [bound('b')])).toEqual([]);
  expect(host.task('b').state).toBe('accepted');
  expect(host.exit('a')).toEqual(['forget a', 'put b']);
});

test.each(['Succeeded', 'Failed'])(
  'a pod that %s frees its room, keeps its logs and never runs again',
  (phase) => {
    const host = new Host();
    host.run(launch('a', { cpu: 2000 }));
    expect(host.exit('a', phase)).toEqual(['stop a']);
    host.want([launch('b', { cpu: 2000 })], [bound('a')]);
    expect(host.want([], [bound('a', { hash: 'h2' }), bound('b')])).toEqual(['put b']);
    expect(host.restart()).toEqual(['stop a']);
    expect(host.task('a')).toMatchObject({ state: 'ended', status: { phase } });
    expect(host.want([], [bound('b')])).toEqual(['forget a']);
  },
);

test('a vanished pod is Failed and not restarted, but a runtime that cannot tell fails nothing', () => {
  const host = new Host();
  host.run(launch('a'));
  host.table.observe(undefined, 2 * GRACE_MS);
  expect(host.task('a').state).toBe('running');
  host.pods.clear();
  expect(host.restart()).toEqual(['stop a']);
  expect(host.task('a')).toMatchObject({
    state: 'ended',
    status: { phase: 'Failed', reason: 'ContainersVanished' },
  });
});

test.each([true, false])('an evicted pod fails, even if it exits with 0 (disrupted: %s)', (disrupted) => {
  const host = new Host();
  host.run(launch('a'));
  const eviction = { message: 'too much', disrupted };
  host.pods.set('a', { status: { phase: 'Succeeded' }, stopping: false, eviction });
  host.restart();
  expect(host.task('a')).toMatchObject({
    state: 'ended',
    status: { phase: 'Failed', reason: 'Evicted', message: 'too much' },
  });
  expect(!!host.task('a').disrupted).toBe(disrupted);
});

test('a pod that no task owns is stopped and forgotten before another starts', () => {
  const host = new Host();
  host.pods.set('stray', { status: { phase: 'Running' }, stopping: false });
  expect(host.want([launch('a')])).toEqual(['stop stray']);
  expect(host.want([], [bound('a')])).toEqual([]);
  expect(host.exit('stray')).toEqual(['forget stray', 'put a']);
});

test('stopWithin counts from when it was first heard, and can only be shortened', () => {
  const host = new Host();
  host.run(launch('a'));
  for (const stopWithin of [60, 60, 5]) {
    host.want([], [bound('a', { stopWithin })]);
    host.now += 1000;
  }
  expect(host.steps.slice(1).map(({ withinSeconds }) => withinSeconds)).toEqual([60, 5]);
  host.exit('a');
  expect(host.task('a')).toMatchObject({
    state: 'ended',
    status: { phase: 'Succeeded' },
    disrupted: undefined,
  });
});

test('pods get distinct devices, and keep them across a restart', () => {
  const host = new Host();
  for (const uid of 'abc') host.bodies[uid] = body(uid, { resources: { limits: { [GPU]: '1' } } });
  host.run(launch('a', { [GPU]: 1 }), launch('b', { [GPU]: 1 }));
  host.restart();
  host.want([launch('c', { [GPU]: 1 })], [bound('b')]);
  host.want([], [bound('b', { hash: 'h2' }), bound('c')]);
  host.exit('a');
  const puts = host.steps.filter(({ kind }) => kind === 'put');
  expect(puts.map(({ id, pod }) => `${id} ${pod.devices.main}`)).toEqual([
    `a.1 ${GPU}=0`,
    `b.1 ${GPU}=1`,
    `b.1 ${GPU}=1`,
    `c.1 ${GPU}=0`,
  ]);
});

test('a take-back disrupts what runs, within its grace, and not what had finished', () => {
  const host = new Host();
  host.bodies.quick = body('quick', {}, { terminationGracePeriodSeconds: 3 });
  host.run(launch('done'), launch('quick'), launch('slow'));
  host.pods.set('done', { status: { phase: 'Succeeded' }, stopping: false });
  host.table.takeBack(20_000);
  host.want([launch('late')], [bound('done'), bound('quick'), bound('slow')]);
  expect(host.steps.slice(3).map(({ uid, withinSeconds }) => `${uid} ${withinSeconds}`)).toEqual([
    'done 0',
    'quick 3',
    'slow 20',
  ]);
  expect(host.task('late').fault.reason).toBe('HostClosing');
  host.exit('quick');
  expect(host.table.state).toBe('closing');
  host.table.abandon(30_000);
  expect(host.table.state).toBe('gone');
  host.restart();
  expect(host.task('done')).toMatchObject({ status: { phase: 'Succeeded' }, disrupted: undefined });
  for (const uid of ['quick', 'slow'])
    expect(host.task(uid)).toMatchObject({ state: 'ended', status: { phase: 'Failed' }, disrupted: true });
});

test("one pod's status cannot spoil the report", () => {
  const host = new Host();
  host.run(launch('a'), launch('b'));
  const container = {
    name: 'main',
    image: 'i'.repeat(2000),
    imageID: '',
    ready: false,
    restartCount: 0,
    state: { waiting: { message: 'm'.repeat(9000) } },
  };
  host.pods.get('a').status = {
    phase: 'Pending',
    podIP: 'none',
    containerStatuses: Array(200).fill(container),
  };
  host.settle();
  const { status } = host.task('a');
  expect([status.podIP, status.containerStatuses.length]).toEqual([undefined, 128]);
  const fitted = HostReport.shape.tasks.parse(fitTasks([host.task('a'), host.task('b')], 10_000));
  expect(JSON.stringify(fitted).length).toBeLessThan(10_000);
  expect(fitted).toMatchObject([{ status: { phase: 'Pending' } }, { status: { phase: 'Running' } }]);
});

test("the relay's request for a report stops nothing, even on a host that remembers no set", () => {
  const host = new Host();
  host.run(launch('a'));
  const table = new TaskTable(terms, { tasks: host.table.tasks });
  table.apply({ number: { epoch: 0, counter: 0 }, launches: [], pods: [] }, 0);
  expect(table.tasks).toMatchObject([{ state: 'running', listed: 'pods' }]);
});

test('a pod whose containers have just succeeded keeps its result in a take-back', () => {
  const host = new Host();
  host.run(launch('a'));
  const container = {
    name: 'main',
    image: 'app',
    imageID: '',
    ready: false,
    restartCount: 0,
    state: { terminated: { exitCode: 0 } },
  };
  host.pods.get('a').status = { phase: 'Running', containerStatuses: [container] };
  host.table.takeBack(10_000);
  host.settle();
  host.exit('a');
  expect([host.task('a').status.phase, host.task('a').disrupted]).toEqual(['Succeeded', undefined]);
});

test("after a new relay's question, an earlier relay can add no task", () => {
  const table = new TaskTable(terms);
  const set = (epoch, counter, more) => ({ number: { epoch, counter }, launches: [], pods: [], ...more });
  table.apply(set(1, 1, { launches: [launch('a')] }), 0);
  for (const epoch of [2, 1]) table.apply(set(0, 0, { question: { epoch, counter: 0 } }), 0);
  expect(table.asked).toEqual({ epoch: 2, counter: 0 });
  expect(table.apply(set(1, 2, { launches: [launch('a'), launch('b')] }), 0)).toBe('stale');
  expect(table.tasks.map(({ id }) => id)).toEqual(['a.1']);
  expect(table.apply(set(2, 1), 0)).toBe('applied');
});
