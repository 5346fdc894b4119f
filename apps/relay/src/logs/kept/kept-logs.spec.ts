// The keeper with real streams and a real format, between scripted hosts and an API server that is a Map.
import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { annotationsOfTask, LOG_CHUNK, LOG_WINDOW } from '@tender/contracts';
import { ApiError } from '@tender/kube';
import { readSettings } from '@tender/service';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Host } from '../../hosts/host.js';
import { wantedOf } from '../../hosts/wanted-set.js';
import { outlivesLoan } from '../../nodes/ended-node.js';
import { LOG_SETTINGS, LogKeeper, LogStreams } from '../index.js';
import { LogBudget } from './log-budget.js';
import { selectLines } from './log-text.js';

const KIB = 1024;
const HOUR = 3_600_000;
const CUT = '[tender: this log was cut, and its earlier lines were not kept]\n';
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 10 });
const stamped = (lines: string[]) => lines.map((line) => `2030-01-01T00:00:00.000000000Z ${line}\n`);
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `line ${index}`);

describe('options', () => {
  const text = Buffer.from(
    '2030-01-01T00:00:01.000000000Z one\n2030-01-01T01:00:02.000000000+01:00 twö\n2030-01-01T00:00:03.000Z three',
  );
  const select = (options, cuts = {}) =>
    selectLines({ text, ...cuts }, options, Date.parse('2030-01-01T00:00:04Z')).toString();

  test.each([
    [{}, 'one\ntwö\nthree'],
    [{ timestamps: true }, text.toString()],
    [{ tailLines: 2 }, 'twö\nthree'],
    [{ tailLines: 0 }, ''],
    [{ sinceSeconds: 1 }, 'three'],
    [{ sinceTime: '2030-01-01T00:00:02Z' }, 'twö\nthree'],
    [{ tailLines: 2, limitBytes: 5 }, 'twö\n'],
  ])('%j', (options, expected) => expect(select(options)).toBe(expected));

  test('a cut is named where the answer reaches it', () => {
    expect(select({}, { lacksStart: true })).toBe(`${CUT}one\ntwö\nthree`);
    expect(select({ tailLines: 3 }, { lacksStart: true })).toBe('one\ntwö\nthree');
    expect(select({ tailLines: 1 }, { lacksEnd: true })).toMatch(/^three\n\[tender: .*later lines.*\]\n$/);
  });
});

describe('the budget', () => {
  /** Each log costs 100 of 1,600 KiB, so a host may have 4, a namespace 8 and all 16. */
  function setUp() {
    const budget = new LogBudget(1600 * KIB);
    let time = 0;
    const add = (namespace, node, count) => {
      for (let index = 0; index < count; index++, time++)
        budget.admit(
          { uid: `${namespace} ${node} ${index}`, namespace, node, endedAt: time, bytes: 96 * KIB },
          0,
        );
    };
    const keptOf = (prefix) => [...budget.kept.keys()].filter((uid) => uid.startsWith(prefix));
    return { budget, add, keptOf };
  }

  test('a host pushes out only its own oldest logs', () => {
    const { add, keptOf } = setUp();
    add('a', 'good', 2);
    add('a', 'liar', 50);
    expect(keptOf('a')).toEqual(
      ['good 0', 'good 1', 'liar 46', 'liar 47', 'liar 48', 'liar 49'].map((s) => `a ${s}`),
    );
  });

  test('a namespace on many hosts gets half, and a full store takes from the largest', () => {
    const { budget, add, keptOf } = setUp();
    add('quiet', 'h0', 1);
    for (const namespace of ['loud', 'louder'])
      for (let host = 0; host < 9; host++) add(namespace, `h${host}`, 4);
    expect([keptOf('quiet').length, budget.kept.size]).toEqual([1, 16]);
    expect([keptOf('loud ').length, keptOf('louder').length].sort()).toEqual([7, 8]);
  });

  test('a host that has written its share must wait, even if those logs are gone', () => {
    const { budget, add } = setUp();
    add('a', 'liar', 4);
    budget.kept.clear();
    expect(budget.allowanceFor({ namespace: 'a', node: 'liar' }, 0)).toBeLessThanOrEqual(0);
    expect(budget.allowanceFor({ namespace: 'a', node: 'good' }, 0)).toBeGreaterThan(20 * KIB);
    expect(budget.allowanceFor({ namespace: 'a', node: 'liar' }, HOUR)).toBeGreaterThan(20 * KIB);
  });
});

function podOf(uid: string, endedAt = Date.now()) {
  const annotations = annotationsOfTask({ taskId: `${uid}.1`, agent: 'one', ports: [] });
  return {
    metadata: { uid, namespace: 'default', name: uid, annotations },
    spec: { containers: [{ name: 'app' }] },
    status: {
      phase: 'Succeeded',
      conditions: [{ type: 'Ready', lastTransitionTime: new Date(endedAt).toISOString() }],
    },
  };
}

function hostWith(pods, { state = 'open', restartCount = 0 } = {}) {
  const host = new Host('attic', { epoch: 1, counter: 0 }, HOUR);
  Object.assign(host, { invitation: {}, object: { metadata: { uid: 'node' } } });
  for (const pod of pods) host.observePod(pod);
  const status = { containerStatuses: [{ name: 'app', restartCount }] };
  const tasks = pods.map(({ metadata }) => ({ id: `${metadata.uid}.1`, state: 'ended', status }));
  const loan = { resources: {}, labels: {} };
  host.observeReport({ agent: 'one', revision: 1, answers: host.question, loan, state, tasks }, 0);
  return host;
}

/** `logOf` gives a log's lines for a demand, or an error's text. It speaks the protocol of the first release. */
function startKeeper(host, logOf, { secrets = new Map(), flags = {}, refusal = undefined } = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const nameIn = (path) => path.split('/').at(-1);
  const found = (path) => secrets.get(nameIn(path)) ?? Promise.reject(new ApiError(404, 'not found'));
  const put = (_path, secret) => Promise.resolve(secrets.set(secret.metadata.name, secret));
  const list = () => (refusal ? Promise.reject(refusal) : { metadata: {}, items: [...secrets.values()] });
  const kube = {
    get: (path) => Promise.resolve(nameIn(path) === 'secrets' ? list() : found(path)),
    create: put,
    replace: put,
    delete: (path) => Promise.resolve(secrets.delete(nameIn(path))),
  };
  const handlers = new Map();
  const open = new Map();
  const asked = [];
  const streams = new LogStreams({
    subscribe: (topic, handle) => handlers.set(topic, handle),
    publish(node, _topic, { stream, task, options, received, cancel }) {
      if (cancel) return;
      if (!open.has(stream)) {
        asked.push(options.tailLines);
        const lines = logOf(task, options);
        const error = typeof lines === 'string' ? lines : undefined;
        const bytes = Buffer.from(error ? '' : lines.slice(-options.tailLines).join(''), 'latin1');
        open.set(stream, { bytes, error, index: 0 });
      }
      const state = open.get(stream);
      for (; !state.last && state.index < received + LOG_WINDOW; state.index++) {
        const { bytes, error, index } = state;
        const data = bytes.subarray(index * 64 * KIB, (index + 1) * 64 * KIB).toString('base64');
        state.last = data === '';
        setImmediate(handlers.get(LOG_CHUNK), node, { stream, index, data, error, last: state.last });
      }
    },
  });
  const settings = {
    ...readSettings(LOG_SETTINGS, flags, {}),
    schedulerName: 'tender',
    leaseNamespace: 'home',
  };
  const cache = {
    hosts: new Map([['attic', host]]),
    hostOfPod: (uid) => (host.pods.has(uid) ? host : undefined),
    markChanged: () => setImmediate(() => keeper.reconcile(host)),
  };
  const keeper = new LogKeeper(
    { kube, log: pino({ enabled: false }), signal: stop.signal, settings },
    cache,
    streams,
  );
  keeper.start();
  const wanted = () =>
    wantedOf(
      host,
      () => undefined,
      (pod) => keeper.awaits(pod),
    );
  return {
    keeper,
    secrets,
    asked,
    wanted,
    done: () =>
      until(() =>
        expect([keeper.store.state, wanted().wantsLogs]).toEqual([refusal ? 'refused' : 'listed', undefined]),
      ),
    read: async (uid, options = {}) =>
      (await keeper.read(host.pods.get(uid), { container: 'app', ...options })).toString('latin1'),
  };
}

describe('the keeper', () => {
  test('fetches the ends of all logs before more of any, and releases the host only then', async () => {
    const host = hostWith([podOf('a'), podOf('b'), podOf('c')], { state: 'gone' });
    host.object.metadata.labels = { 'scheduling.tender/ended': 'true' };
    const sizes = { 'a.1': 30_000, 'b.1': 3, 'c.1': 2000 };
    const { wanted, done, read, asked, secrets } = startKeeper(host, (task) =>
      stamped(numbered(sizes[task])),
    );
    expect(wanted()).toMatchObject({ wantsLogs: true, released: undefined });
    await done();
    expect(wanted().released).toBe(true);
    expect(asked).toEqual([501, 501, 501, 20_001, 20_001]);
    expect(await read('a')).toBe(`${CUT}${numbered(30_000).slice(-20_001).join('\n')}\n`);
    expect(await read('c')).toBe(`${numbered(2000).join('\n')}\n`);
    const { data } = secrets.get('tender.logs.b');
    expect(gunzipSync(Buffer.from(data['app.gz'], 'base64')).toString()).toBe(stamped(numbered(3)).join(''));
  });

  test('keeps the last lines if the host has nothing more to give', async () => {
    const logOf = (_task, { tailLines }) => (tailLines > 1000 ? 'no such pod' : stamped(numbered(900)));
    const { done, read } = startKeeper(hostWith([podOf('a')]), logOf);
    await done();
    expect(await read('a')).toBe(`${CUT}${numbered(900).slice(-501).join('\n')}\n`);
  });

  test('cuts one endless line that does not compress to what a Secret holds', async () => {
    const noise = randomBytes(5 * KIB * KIB)
      .toString('latin1')
      .replaceAll('\n', ' ');
    const { done, read, secrets } = startKeeper(hostWith([podOf('a')]), () => stamped([noise]));
    await done();
    const text = await read('a');
    expect([text.startsWith(CUT), `${noise}\n`.endsWith(text.slice(CUT.length))]).toEqual([true, true]);
    expect(text.length).toBeGreaterThan(512 * KIB);
    expect(atob(secrets.get('tender.logs.a').data['app.gz']).length).toBeLessThan(768 * KIB);
  });

  test('keeps the previous run of a container that restarted', async () => {
    const host = hostWith([podOf('a')], { restartCount: 1 });
    const { done, read } = startKeeper(host, (_task, { previous }) => stamped([previous ? 'old' : 'new']));
    await done();
    expect([await read('a'), await read('a', { previous: true })]).toEqual(['new\n', 'old\n']);
  });

  test('has a host hold more than 250 finished pods until their logs are kept', async () => {
    const host = hostWith(Array.from({ length: 260 }, (_, index) => podOf(`p${index}`)));
    const { wanted, done, read } = startKeeper(host, (task) => stamped([task]));
    expect(wanted().pods).toHaveLength(260);
    await done();
    expect(wanted().pods.map(({ id }) => id)).not.toContain('p0.1');
    expect([wanted().pods.length, await read('p0')]).toEqual([250, 'p0.1\n']);
  });

  test('after a restart it removes what is old or has lost its pod, and fetches nothing again', async () => {
    const pods = [podOf('fresh'), podOf('old', Date.now() - 2 * HOUR), podOf('deleted'), podOf('newer')];
    const first = startKeeper(hostWith(pods), () => stamped(['hello']));
    await first.done();
    const { secrets } = first;
    secrets.get('tender.logs.newer').metadata.creationTimestamp = new Date().toISOString();
    secrets.get('tender.logs.newer').metadata.annotations['scheduling.tender/format'] = '2';

    const flags = { logsRetention: '1h' };
    const { read, asked, done } = startKeeper(hostWith(pods.toSpliced(2, 1)), () => 'unused', {
      secrets,
      flags,
    });
    await done();
    await until(() => expect([...secrets.keys()].sort()).toEqual(['tender.logs.fresh', 'tender.logs.newer']));
    expect([await read('fresh'), asked]).toEqual(['hello\n', []]);
    await expect(read('old')).rejects.toThrow('older than --logs-retention');
    await expect(read('newer')).rejects.toThrow('written by a newer Tender');
  });

  test('without the right to its store it holds no host up, and says why', async () => {
    const refusal = new ApiError(403, 'secrets is forbidden');
    const { done, read } = startKeeper(hostWith([podOf('a')]), () => 'unused', { refusal });
    await done();
    await expect(read('a')).rejects.toThrow('cannot use its store: secrets is forbidden');
  });
});

test('a Node outlives its loan only for its own finished pods, and only for the time that is set', () => {
  const stays = (pods, endedAt?: string) => {
    const host = hostWith([]);
    for (const pod of pods) host.observePod(pod);
    host.object.metadata = {
      labels: { 'scheduling.tender/ended': 'true' },
      annotations: { 'scheduling.tender/ended-at': endedAt },
    };
    return outlivesLoan(host, HOUR, Date.parse('2030-01-01T12:00:00Z'));
  };
  const foreign = { ...podOf('a'), metadata: { uid: 'a' } };
  expect([stays([podOf('a')]), stays([podOf('a')], '2030-01-01T11:01:00Z')]).toEqual([true, true]);
  expect([stays([podOf('a')], '2030-01-01T11:00:00Z'), stays([]), stays([foreign])]).toEqual([
    false,
    false,
    false,
  ]);
});
