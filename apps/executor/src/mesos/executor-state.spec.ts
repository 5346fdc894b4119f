import { expect, test } from 'vitest';
import { TaskTable } from '../tasks/task-table.js';
import { ExecutorState } from './executor-state.js';

const GPU = 'nvidia.com/gpu';
const TERMS = {
  idleTimeoutMs: 1_200_000,
  launchGraceMs: 300_000,
  stopTimeoutMs: 30_000,
  shutdownGraceMs: 5000,
  recovery: { timeoutMs: 900_000, maxBackoffMs: 2000 },
};
const loan = { resources: { cpu: 1000, memory: 2 ** 30, pods: 1 }, ports: { from: 1, to: 1 }, allows: [] };
const invitation = {
  format: 1,
  schedulerName: 'tender',
  node: 'agent',
  expiresAt: '2100-01-01T00:00:00Z',
  nats: { url: 'nats://127.0.0.1:1', jwt: 'jwt', seed: 'hunter2' },
};
const encode = (value) => btoa(JSON.stringify(value));
const launchOf = (uid, more = {}) => ({
  id: `${uid}.1`,
  namespace: 'default',
  name: uid,
  requests: {},
  ports: [],
  ...more,
});
const dataOf = (uid, more = {}) =>
  encode({ format: 1, launch: launchOf(uid), invitation, terms: { allows: [], simulated: true }, ...more });

/** The state machine and the task table, beside an agent, a relay and a runtime that the test plays. */
class Stage {
  now = 0;
  counter = 0;
  hasLostNats = false;
  pods = new Map();
  stops = [];
  updates = [];
  container = {};
  put = new Map();

  constructor(terms = {}) {
    this.state = new ExecutorState({ ...TERMS, ...terms, newUuid: () => `uuid${++this.counter}` }, 0);
    this.table = new TaskTable({ ...TERMS, loan, devices: terms.devices ?? {}, grants: this.state.tasks });
    this.event({ type: 'SUBSCRIBED' });
  }

  event(event) {
    this.state.receive(event, { now: this.now, wallMs: this.now, hasLostNats: this.hasLostNats });
    return this.settle();
  }

  deliver(uid, data = dataOf(uid), resources = []) {
    const task = { name: uid, task_id: { value: `${uid}.1` }, agent_id: { value: 'A1' }, data, resources };
    return this.event({ type: 'LAUNCH', launch: { task } });
  }

  kill(uid, seconds?) {
    const kill_policy = seconds === undefined ? undefined : { grace_period: { nanoseconds: seconds * 1e9 } };
    return this.event({ type: 'KILL', kill: { task_id: { value: `${uid}.1` }, kill_policy } });
  }

  want(launches = [], pods = []) {
    this.table.apply({ number: { epoch: 1, counter: ++this.counter }, launches, pods }, this.now);
    return this.settle();
  }

  bind(uid, more = {}) {
    return this.want([], [{ id: `${uid}.1`, hash: 'h', ...more }]);
  }

  run(uid) {
    return [...this.deliver(uid), ...this.want([launchOf(uid)]), ...this.bind(uid)];
  }

  end(uid, phase) {
    this.pods.set(uid, { status: { phase }, stopping: false });
    return this.settle();
  }

  wait(ms) {
    this.state.tick((this.now += ms));
    return this.settle();
  }

  /** Gives the states that were sent to the agent. */
  settle() {
    for (let round = 0; round < 4; round++) this.round();
    const from = this.updates.length;
    for (let update; (update = this.state.outbox.next);) {
      this.updates.push(update);
      this.state.outbox.sent(update.uuid);
    }
    return this.updates.slice(from).map(({ state }) => state.replace('TASK_', ''));
  }

  round() {
    const { table, pods, now } = this;
    for (const wanted of table.missingBodies()) {
      const [uid] = wanted.id.split('.');
      const metadata = { uid, namespace: 'default', name: uid, labels: {}, annotations: {} };
      const spec = {
        terminationGracePeriodSeconds: 45,
        containers: [{ name: 'main', image: 'app', ...this.container }],
      };
      table.takeBody(wanted, JSON.stringify({ metadata, spec, volumes: [], registries: [] }), now, now);
    }
    table.observe(pods, now);
    this.state.tasks.observe(table.tasks);
    for (const step of table.plan(pods, now)) {
      if (step.kind === 'put') this.put.set(step.id, step.pod);
      if (step.kind === 'put')
        pods.set(step.pod.body.metadata.uid, { status: { phase: 'Running' }, stopping: false });
      else if (step.kind === 'forget') pods.delete(step.uid);
      else if (pods.get(step.uid).status.phase === 'Running') {
        pods.get(step.uid).stopping = true;
        this.stops.push(step.withinSeconds);
      }
      table.done(step, undefined, now);
    }
  }
}

test('a wanted launch is neither accepted nor refused until Mesos delivers it', () => {
  const stage = new Stage();
  stage.want([launchOf('a')]);
  expect(stage.table.tasks).toEqual([]);
  const { changes } = stage.table;
  expect(stage.deliver('a')).toEqual(['STARTING']);
  expect(stage.table.tasks).toMatchObject([{ state: 'accepted' }]);
  expect(stage.table.changes).toBeGreaterThan(changes);
  expect(stage.deliver('a')).toEqual([]);
});

test('a launch that was withdrawn before its delivery waits, and fails after the grace', () => {
  const stage = new Stage();
  stage.want([launchOf('a')]);
  stage.want();
  stage.deliver('a');
  expect(stage.wait(TERMS.launchGraceMs - 1)).toEqual([]);
  expect(stage.table.tasks).toEqual([]);
  expect(stage.wait(1)).toEqual(['FAILED']);
});

test('what Mesos delivered runs, whatever room the host thinks it has', () => {
  const stage = new Stage();
  stage.container = { resources: { requests: { cpu: '8' } } };
  const launches = ['a', 'b'].map((uid, index) =>
    launchOf(uid, {
      requests: { cpu: 8000 },
      ports: [{ container: 'main', protocol: 'TCP', containerPort: 80, hostPort: 40_000 + index }],
    }),
  );
  for (const { name } of launches) stage.deliver(name);
  stage.want(launches);
  const pods = launches.map(({ id }) => ({ id, hash: 'h' }));
  expect(stage.want([], pods)).toEqual(['RUNNING', 'RUNNING']);
});

test('a GPU that cannot be put into a container fails the task', () => {
  const stage = new Stage();
  stage.deliver('a');
  expect(stage.want([launchOf('a', { requests: { [GPU]: 1 } })])).toEqual(['FAILED']);
  expect(stage.updates.at(-1).message).toContain('CDI specs can deliver 0');
});

test('a pod is held to the resources of its task, over all reservations, less the overhead', () => {
  const stage = new Stage();
  const scalar = (name, value) => ({ name, type: 'SCALAR', scalar: { value } });
  const resources = [scalar('cpus', 0.1), scalar('cpus', 0.2), scalar('mem', 132)];
  stage.deliver('a', dataOf('a', { format: 2, overhead: { memory: 32 * 2 ** 20 } }), resources);
  stage.want([launchOf('a')]);
  stage.bind('a');
  const { spec } = stage.put.get('a.1').body;
  const limits = { cpu: '0.3', memory: '100Mi' };
  expect([spec.resources.limits, spec.containers[0].resources.limits]).toEqual([limits, limits]);
});

function withGpus(allocated) {
  const stage = new Stage({ devices: { [GPU]: ['gpu=0', 'gpu=1', 'gpu=2'] } });
  const allocate = (names) => {
    stage.state.tasks.allocatedDevices = () => (typeof names === 'string' ? names : { [GPU]: names });
    return stage.settle();
  };
  allocate(allocated);
  stage.container = { resources: { limits: { [GPU]: '1' } } };
  stage.deliver('a');
  const updates = [...stage.want([launchOf('a', { requests: { [GPU]: 1 } })]), ...stage.bind('a')];
  return { stage, allocate, updates };
}

test('a pod gets the GPU that Mesos has allocated, and is killed if Mesos takes it away', () => {
  const { stage, allocate } = withGpus(['gpu=2']);
  expect(stage.put.get('a.1').devices).toEqual({ main: ['gpu=2'] });
  allocate(['gpu=1']);
  expect([stage.stops, stage.end('a', 'Failed')]).toEqual([[0], ['FAILED']]);
  expect(stage.table.tasks[0].fault.message).toBe('Mesos has taken gpu=2 away from the executor');
});

test("a pod waits until Mesos has taken back an ended task's GPU, which is the lowest", () => {
  const { stage, allocate, updates } = withGpus(['gpu=0', 'gpu=1']);
  expect([updates, allocate(['gpu=1'])]).toEqual([[], ['RUNNING']]);
  expect(stage.put.get('a.1').devices).toEqual({ main: ['gpu=1'] });
});

test.each([
  ['cannot tell', 'cannot tell'],
  [[], 'Mesos has given the executor 0'],
])('a pod is refused, not given some GPU, where the allocation is %j', (allocated, cause) => {
  const { stage, updates } = withGpus(allocated);
  expect([updates, stage.put.size]).toEqual([['FAILED'], 0]);
  expect(stage.updates.at(-1).message).toContain(cause);
});

test('Mesos is told nothing of what is wrong within a pod', () => {
  const stage = new Stage();
  stage.container = { ports: [{ containerPort: 80, hostPort: 4242 }] };
  stage.run('a');
  expect(stage.table.tasks[0].fault.message).toContain('4242');
  expect(stage.updates.at(-1).message).toBe('the pod failed with the reason InvalidPod');
});

test("a renewal replaces the credential, unless it is another Node's", () => {
  const stage = new Stage();
  stage.run('a');
  const renew = (node, jwt) => {
    const next = { ...invitation, node, nats: { ...invitation.nats, jwt } };
    stage.event({ type: 'MESSAGE', message: { data: encode({ format: 1, invitation: next }) } });
    return stage.state.assignment.invitation.nats.jwt;
  };
  expect([renew('other', 'foreign'), renew('agent', 'next')]).toEqual(['jwt', 'next']);
});

test.each([
  ['Succeeded', 'FINISHED'],
  ['Failed', 'FAILED'],
])('a pod that ends as %s is %s', (phase, state) => {
  const stage = new Stage();
  expect([...stage.run('a'), ...stage.end('a', phase)]).toEqual(['STARTING', 'RUNNING', state]);
  expect(stage.kill('a')).toEqual([]);
});

test('an invalid pod is FAILED, and an unbound one that is dropped is KILLED', () => {
  const stage = new Stage();
  stage.container = { securityContext: { privileged: true } };
  expect(stage.run('a')).toEqual(['STARTING', 'FAILED']);
  stage.deliver('b');
  stage.want([launchOf('b')]);
  expect(stage.want()).toEqual(['KILLED']);
});

const lost = (id) => ({ type: 'MESSAGE', message: { data: encode({ format: 1, lost: id }) } });

test.each([
  { how: 'KILL', act: (stage) => stage.kill('a'), stops: [45], fault: 'TaskKilled' },
  { how: 'KILL with a policy', act: (stage) => stage.kill('a', 60), stops: [60], fault: 'TaskKilled' },
  {
    how: 'a shorter KILL and then a longer',
    act: (stage) => [9, 2, 20].flatMap((seconds) => stage.kill('a', seconds)),
    stops: [9, 2],
    fault: 'TaskKilled',
  },
  { how: 'a message', act: (stage) => stage.event(lost('a.1')), stops: [45], fault: 'TaskLost' },
  { how: 'deletion', act: (stage) => stage.bind('a', { stopWithin: 7 }), stops: [7] },
])('a pod stopped by $how is KILLED only once it has stopped', ({ act, stops, fault }) => {
  const stage = new Stage();
  stage.run('a');
  expect([...act(stage), ...stage.wait(1000), ...stage.bind('a')]).toEqual([]);
  expect(stage.stops).toEqual(stops);
  expect(stage.end('a', 'Succeeded')).toEqual(['KILLED']);
  const [{ state, status, fault: shown }] = stage.table.tasks;
  expect([state, status.phase, shown?.reason]).toEqual(['ended', fault ? 'Failed' : 'Succeeded', fault]);
});

test.each([true, false])(
  'a killed task never runs, and is reported as ended (delivered: %s)',
  (delivered) => {
    const stage = new Stage();
    if (delivered) stage.deliver('a');
    expect(stage.kill('a')).toEqual(['KILLED']);
    expect(stage.state.outbox.isEmpty).toBe(!delivered);
    expect(stage.run('a')).toEqual(['FAILED']);
    expect(stage.pods.size).toBe(0);
    expect(stage.table.tasks).toMatchObject([{ state: 'ended', fault: {} }]);
  },
);

test.each([
  ['is not JSON', btoa('{"seed": hunter2')],
  ['newer Tender (format 3', dataOf('bad', { format: 3 })],
  [
    'invitation.nats.jwt is missing or wrong',
    dataOf('bad', { invitation: { ...invitation, nats: { url: '' } } }),
  ],
  ['that of the task other.1', dataOf('other')],
  ['expired at 1970', dataOf('bad', { invitation: { ...invitation, expiresAt: '1970-01-01T00:00:00Z' } })],
  ['the simulated Node other', dataOf('bad', { invitation: { ...invitation, node: 'other' } })],
  ['allowing privileged', dataOf('bad', { terms: { allows: ['privileged'], simulated: true } })],
])('bad data fails that task alone: %s', (cause, data) => {
  const stage = new Stage();
  stage.run('a');
  expect(stage.deliver('bad', data)).toEqual(['FAILED']);
  expect(stage.updates.at(-1).message).toContain(cause);
  expect(JSON.stringify(stage.updates)).not.toContain('hunter2');
  expect([stage.state.tasks.liveCount, stage.state.shutdown]).toEqual([1, undefined]);
});

test.each([
  ['not subscribed', (stage) => stage.state.disconnected('reset', 0)],
  ['shutting down', (stage) => stage.event({ type: 'SHUTDOWN' })],
  ['lost its connection to NATS', (stage) => (stage.hasLostNats = true)],
])('a launch is refused by an executor that is or has %s', (cause, hinder) => {
  const stage = new Stage();
  hinder(stage);
  expect(stage.deliver('a')).toEqual(['FAILED']);
  expect(stage.updates.at(-1).message).toContain(cause);
});

test('only what is unacknowledged is handed back and resent, under the same uuid', () => {
  const stage = new Stage();
  stage.run('a');
  stage.deliver('b');
  const [starting, ...rest] = stage.updates.splice(0);
  stage.event({ type: 'ACKNOWLEDGED', acknowledged: starting });
  stage.state.disconnected('reset', 0);
  expect(stage.state.outbox.unacknowledged).toMatchObject({ tasks: [{ name: 'b' }], updates: rest });
  stage.event({ type: 'SUBSCRIBED' });
  expect(stage.updates).toEqual(rest);
  stage.wait(TERMS.recovery.timeoutMs);
  expect([stage.stops, stage.state.shutdown]).toEqual([[], undefined]);
});

test('a lost agent is waited for until the recovery timeout, and only with checkpointing', () => {
  const [patient, hasty] = [new Stage(), new Stage({ recovery: undefined })];
  for (const stage of [patient, hasty]) stage.state.disconnected('reset', 0);
  expect(hasty.state.shutdown.failed).toBe(true);
  patient.wait(TERMS.recovery.timeoutMs - 1);
  patient.state.disconnected('refused', patient.now);
  expect(patient.state.shutdown).toBeUndefined();
  patient.wait(1);
  expect(patient.state.mayExit(patient.now)).toBe(true);
});

test('idle time counts from the last live task', () => {
  const stage = new Stage();
  stage.run('a');
  stage.wait(2 * TERMS.idleTimeoutMs);
  stage.end('a', 'Succeeded');
  stage.wait(TERMS.idleTimeoutMs - 1);
  expect(stage.state.shutdown).toBeUndefined();
  stage.wait(1);
  expect(stage.state.shutdown.failed).toBe(false);
});

test('a shutdown waits for the pods and the last acknowledgement, within the grace period', () => {
  const stage = new Stage();
  const { state } = stage;
  stage.run('a');
  stage.deliver('waiting');
  expect(stage.event({ type: 'SHUTDOWN' })).toEqual(['KILLED']);
  stage.table.takeBack(state.shutdown.stopPodsBy, state.shutdown.fault);
  expect([stage.settle(), stage.stops]).toEqual([[], [2]]);
  expect([state.mayExit(4499), state.mayExit(4500)]).toEqual([false, true]);
  expect(stage.end('a', 'Succeeded')).toEqual(['KILLED']);
  state.podsGone(0);
  expect(state.mayExit(0)).toBe(false);
  for (const acknowledged of stage.updates) stage.event({ type: 'ACKNOWLEDGED', acknowledged });
  expect(state.mayExit(0)).toBe(true);
});
