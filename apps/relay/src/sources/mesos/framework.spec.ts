// The framework's decisions, with events and time given by hand.
import { annotationsOfTask } from '@tender/contracts';
import { stored } from '@tender/harness';
import { readSettings } from '@tender/service';
import { expect, test } from 'vitest';
import { HostCache } from '../../hosts/host-cache.js';
import { SILENCE_MS } from '../../hosts/host.js';
import { newNode } from '../../nodes/virtual-node.js';
import { actionFor } from '../../pods/pod-action.js';
import { Framework } from './framework.js';
import { MESOS_SETTINGS } from './settings.js';
import { mayWant } from './tasks/wanted-tasks.js';

const AGENT = { value: 'S1' };
const NODE = 'mesos-one';

const offerOf = (id, { cpus = 4, role = '*', ...more } = {}) => ({
  id: { value: id },
  agent_id: AGENT,
  hostname: 'one',
  allocation_info: { role },
  attributes: [],
  executor_ids: [],
  resources: Object.entries({ cpus, mem: 4096 }).map(([name, value]) => ({
    name,
    type: 'SCALAR',
    scalar: { value },
    allocation_info: { role },
  })),
  ...more,
});

const podOf = (phase = 'Running') => ({
  metadata: {
    uid: 'a',
    name: 'a',
    namespace: 'default',
    annotations: annotationsOfTask({ taskId: 'a.1', agent: 'S1', ports: [] }),
  },
  spec: { nodeName: NODE, containers: [{ name: 'app' }] },
  status: { phase },
});

class Bench {
  now = 1_000_000;
  wallMs = Date.parse('2030-01-01T00:00:00Z');
  calls = [];
  accepted = [];
  renewedAt = [];
  cache = new HostCache({
    schedulerName: 'tender',
    epoch: 1,
    hostTimeout: 60_000,
    onChange() {},
    onPodGone() {},
  });

  /** `earlier` is a relay whose Node this one finds. */
  constructor(flags = {}, earlier = undefined) {
    const room = earlier?.host.source.nodeTemplateOf();
    if (room)
      this.cache.nodes.observe(
        stored({ kind: 'Node', ...newNode(earlier.host, room, { schedulerName: 'tender', providerId: '' }) }),
      );
    const settings = {
      schedulerName: 'tender',
      ...readSettings(MESOS_SETTINGS, { mesosMaster: 'master', ...flags }, {}),
    };
    this.framework = new Framework(this.cache, {
      settings,
      send: (call) => this.calls.push(call),
      accept: (acceptance) => this.accepted.push(acceptance),
      renew: () => this.renewedAt.push(this.now),
      wallMs: () => this.wallMs,
    });
    this.framework.subscribed(this.now);
  }

  get host() {
    return this.cache.hosts.get(NODE);
  }

  get offer() {
    return this.host.source.offerOf(this.host, true, this.now);
  }

  offers(...offers) {
    this.framework.onEvent({ type: 'OFFERS', offers: { offers } }, this.now);
    return this;
  }

  update(state, more = {}) {
    const status = {
      task_id: { value: 'a.1' },
      agent_id: AGENT,
      state,
      source: 'SOURCE_EXECUTOR',
      uuid: state,
      ...more,
    };
    this.framework.onEvent({ type: 'UPDATE', update: { status } }, this.now);
  }

  launch(id, cpu = 1000) {
    const wanted = { id, namespace: 'default', name: id, requests: { cpu }, ports: [] };
    const shortage = this.host.source.take(wanted, this.now);
    if (!shortage) this.host.launches.set(id, { wanted });
    return shortage;
  }

  report(...tasks) {
    this.host.observeReport(
      {
        agent: 'S1',
        revision: 1,
        answers: this.host.question,
        state: 'open',
        loan: { resources: {}, labels: {} },
        tasks,
      },
      this.now,
    );
  }

  /** Lets time pass, and gives the types of the calls since the last time, but for implicit reconciliations. */
  pass(ms) {
    for (const until = this.now + ms; this.now < until;) {
      this.framework.tick((this.now += Math.min(100, until - this.now)));
      this.host?.source.reconcile(this.now);
      this.unknownTasks = this.framework.sweep(this.now);
    }
    return this.calls
      .splice(0)
      .filter(({ reconcile }) => reconcile?.tasks.length !== 0)
      .map(({ type }) => type);
  }
}

/** With the pod `a` running on the agent. */
function running() {
  const bench = new Bench({ mesosSuppressAfter: '24h' }).offers(offerOf('O1'));
  bench.launch('a.1');
  bench.pass(200);
  bench.cache.observePod(podOf());
  bench.report({ id: 'a.1', state: 'running' });
  bench.update('TASK_RUNNING');
  expect(bench.pass(100)).toEqual(['ACKNOWLEDGE']);
  return Object.assign(bench, { executor_ids: [bench.accepted[0].executor.executor_id] });
}

test('an offer is held for 5 s and remembered for 2 min, and offers are suppressed after 30 s', () => {
  const bench = new Bench().offers(offerOf('O1'));
  expect([bench.pass(4999), bench.offer.net.resources.cpu]).toEqual([[], 3750]);
  expect([bench.pass(1), bench.pass(24_999), bench.pass(1)]).toEqual([['DECLINE'], [], ['SUPPRESS']]);
  expect([bench.pass(94_999), bench.offer]).toEqual([[], expect.stringContaining('no pod took')]);
  expect([bench.pass(1), bench.offer]).toEqual([[], 'has no offer from Mesos']);
  for (const uid of ['a', 'b']) bench.framework.suppression.observePod(uid, true);
  expect([bench.pass(100), bench.pass(29_999), bench.pass(1)]).toEqual([['REVIVE'], [], ['REVIVE']]);
});

test('a credential is renewed every half hour, and again and again for an executor that is silent', () => {
  const bench = running();
  const start = bench.now;
  const seconds = () => bench.renewedAt.splice(0).map((at) => Math.round((at - start) / 1000));
  bench.pass(3_601_000);
  expect(seconds()).toEqual([1800, 3600]);
  bench.host.addSilence(SILENCE_MS);
  bench.pass(100_000);
  expect(seconds()).toEqual([3602, 3606, 3614, 3630, 3660, 3690]);
});

test('a new relay renews a credential at once, whatever settings the executor was started with', () => {
  const bench = new Bench({ mesosExecutor: 'other' }, running());
  bench.cache.observePod(podOf());
  bench.pass(100);
  expect(bench.renewedAt).toHaveLength(1);
});

test('the master is asked for all its tasks at each subscription and every 5 min', () => {
  const { framework, calls, now } = new Bench();
  const counts = [0, 299_999, 300_000].map((ms) => (framework.sweep(now + ms), calls.length));
  framework.subscribed(now + 300_001);
  framework.sweep(now + 300_001);
  expect([...counts, calls.length]).toEqual([1, 1, 2, 3]);
});

test('offers of one agent merge, and no launch takes more than is left', () => {
  const bench = new Bench().offers(offerOf('O1', { cpus: 0.2 }));
  expect(bench.offer).toContain('too little room for an executor');
  bench.offers(offerOf('O2', { cpus: 2.05 }));
  expect(['a.1', 'b.1', 'c.1'].map((id) => bench.launch(id))).toEqual([
    undefined,
    undefined,
    'has too little left in its offer',
  ]);
  expect(bench.pass(200)).toEqual([]);
  expect(bench.accepted).toMatchObject([{ offers: [{}, {}], tasks: [{}, {}] }]);
  expect(bench.launch('d.1')).toContain('has used its offer');
});

test('a launch that is withdrawn leaves its room to the next on that offer', () => {
  const bench = new Bench().offers(offerOf('O1'));
  bench.launch('a.1', 3000);
  bench.host.launches.delete('a.1');
  expect(bench.launch('a.2', 3000)).toBeUndefined();
  bench.pass(200);
  expect(bench.accepted).toMatchObject([{ tasks: [{ launch: { id: 'a.2' } }] }]);
});

test.each([
  [
    'rescinded',
    (framework, now) => framework.onEvent({ type: 'RESCIND', rescind: { offer_id: { value: 'O1' } } }, now),
  ],
  ['ended with the subscription', (framework, now) => framework.disconnected('gone', now)],
])('a launch fails at once if its offer is %s', (words, act) => {
  const bench = new Bench().offers(offerOf('O1'));
  bench.launch('a.1');
  act(bench.framework, bench.now);
  expect([bench.pass(2000), bench.accepted, bench.host.source.endOf('a.1').message]).toEqual([
    [],
    [],
    expect.stringContaining(words),
  ]);
});

test('a second offer is not charged for the executor, but waits until that is heard and must be of its role', () => {
  const bench = running();
  const { executor_ids } = bench;
  expect(bench.offers(offerOf('O2', { executor_ids, role: 'other' })).offer).toContain('its executor has *');
  expect(bench.offers(offerOf('O3', { executor_ids, cpus: 2 })).offer).toMatchObject({
    net: { resources: { cpu: 2000 } },
    patienceMs: undefined,
  });
  bench.host.addSilence(SILENCE_MS);
  expect(bench.offer).toContain('cannot be heard');
});

test('the next relay repeats a running executor exactly, unless its settings differ', () => {
  const earlier = running();
  const next = (flags) => {
    const bench = new Bench(flags, earlier);
    bench.cache.observePod(podOf());
    bench.report();
    return bench.offers(offerOf('O2', { executor_ids: earlier.executor_ids }));
  };
  const same = next({});
  same.launch('b.1');
  same.pass(200);
  expect(same.accepted[0].executor).toEqual(earlier.accepted[0].executor);

  const other = next({ mesosAllow: 'privileged' });
  expect([other.offer, other.pass(100)]).toEqual([
    expect.stringContaining('another version'),
    ['DECLINE', 'RECONCILE'],
  ]);
  other.cache.forgetPod('a');
  expect(other.offers(offerOf('O3', { executor_ids: earlier.executor_ids })).pass(0)).toEqual([
    'SHUTDOWN',
    'DECLINE',
  ]);
});

test('an end is acknowledged when the pod shows it, and is not followed by a kill', () => {
  const bench = running();
  bench.update('TASK_FINISHED');
  expect(bench.pass(10_000)).toEqual([]);
  bench.cache.observePod(podOf('Succeeded'));
  expect([bench.pass(10_000), bench.framework.tracker.size]).toEqual([['ACKNOWLEDGE'], 0]);
});

test("the executor's report has the say on an end that it saw, unless it falls silent", () => {
  const bench = running();
  const phase = () => actionFor(podOf(), bench.host, undefined, bench.wallMs).status?.phase;
  bench.report({ id: 'a.1', state: 'running', status: { phase: 'Running' } });
  bench.update('TASK_FINISHED');
  expect(phase()).toBe('Running');
  bench.host.addSilence(SILENCE_MS);
  expect(phase()).toBe('Succeeded');
});

test.each([
  { states: ['TASK_UNREACHABLE'], phase: 'Running' },
  { states: ['TASK_UNKNOWN'], phase: 'Running' },
  { states: ['TASK_LOST'], phase: 'Running' },
  { states: ['TASK_GONE'], phase: 'Failed' },
  { states: ['TASK_UNREACHABLE', 'TASK_GONE_BY_OPERATOR'], phase: 'Failed' },
  { states: ['TASK_UNKNOWN', 'TASK_KILLED'], phase: 'Failed' },
])(
  'after $states, a pod that must not run twice is $phase once its executor is silent',
  ({ states, phase }) => {
    const bench = running();
    const phaseNow = () => actionFor(podOf(), bench.host, undefined, bench.wallMs).status.phase;
    bench.host.atMostOnce = new Map([['a', 'it waits']]);
    bench.report({ id: 'a.1', state: 'running', status: { phase: 'Running' } });
    for (const state of states) bench.update(state, { source: 'SOURCE_MASTER', uuid: undefined });
    expect(phaseNow()).toBe('Running');
    bench.host.addSilence(60_000);
    expect(phaseNow()).toBe(phase);
  },
);

test('a kill is repeated, ever more slowly, until the task ends', () => {
  const bench = running();
  bench.cache.forgetPod('a');
  expect(bench.pass(10_000)).toEqual(['KILL', 'KILL', 'KILL', 'KILL']);
  bench.update('TASK_KILLED');
  expect(bench.pass(100_000)).toEqual(['ACKNOWLEDGE']);
});

test('an unknown task is killed only once it is accounted for', () => {
  const bench = new Bench();
  bench.update('TASK_RUNNING', { uuid: undefined });
  expect([bench.pass(10_000), bench.unknownTasks]).toMatchObject([[], [{ id: 'a.1' }]]);
  bench.unknownTasks[0].killable = true;
  expect(bench.pass(1100)).toEqual(['KILL']);
});

test('pods whose Node was deleted are still their agent’s when it is next offered', () => {
  const bench = new Bench();
  bench.cache.observePod(podOf());
  expect(mayWant(bench.offers(offerOf('O1')).host, 'a.1')).toBe(true);
});

test('an agent that cannot start its executor rests for ever longer, until a task runs there', () => {
  const bench = new Bench({ mesosOfferHold: '10m' });
  let count = 0;
  const restAfter = (state) => {
    const ids = [`p${++count}.1`, `q${count}.1`];
    bench.offers(offerOf(`O${count}`));
    for (const id of ids) bench.launch(id);
    bench.pass(200);
    const cause = { source: 'SOURCE_AGENT', message: 'tender: not found' };
    for (const value of ids) bench.update(state, { task_id: { value }, ...cause });
    bench.host.launches.clear();
    const restMs = Math.max(bench.host.backoffUntil - bench.now, 0);
    if (restMs > 0) expect(bench.offer).toContain('tender: not found');
    bench.now += restMs;
    return restMs / 1000;
  };
  expect(Array.from({ length: 8 }, () => restAfter('TASK_FAILED'))).toEqual([2, 4, 8, 16, 32, 64, 120, 120]);
  expect(['TASK_RUNNING', 'TASK_DROPPED', 'TASK_ERROR'].map(restAfter)).toEqual([0, 0, 2]);
});

test('an executor is told of a lost task until it answers', () => {
  const bench = running();
  bench.update('TASK_GONE', { source: 'SOURCE_MASTER', uuid: undefined });
  expect(bench.pass(2500)).toEqual(['MESSAGE', 'MESSAGE', 'MESSAGE']);
  bench.update('TASK_KILLED');
  expect(bench.pass(100_000)).toEqual([]);
});

test("a pod's own failure is no disruption when the master tells of it for an agent that has returned", () => {
  const bench = running();
  bench.report({ id: 'a.1', state: 'running', status: { phase: 'Running' } });
  bench.update('TASK_FAILED', {
    source: 'SOURCE_MASTER',
    reason: 'REASON_AGENT_REREGISTERED',
    uuid: undefined,
  });
  expect(actionFor(podOf(), bench.host, undefined, bench.wallMs).status.phase).toBe('Running');
});

test('a maintenance window follows the wall clock, also when that jumps', () => {
  const bench = new Bench();
  const start = bench.wallMs + 3_600_000;
  bench.offers(offerOf('O1', { unavailability: { start: { nanoseconds: start * 1e6 } } }));
  expect(bench.offer.until).toBe(start);
  bench.wallMs = start;
  expect(bench.offer).toBe('is in its maintenance window');
});
