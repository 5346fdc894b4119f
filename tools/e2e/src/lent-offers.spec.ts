// Which pods a lent host is offered to, and how they get there, through the real commands. The tests run in
// order and share their hosts. They begin with `tender up`, and end with a process for each service.
import { text } from 'node:stream/consumers';
import { Bus } from '@tender/bus';
import { BEAT, NAMES, REPORT, traceIdOf, WANTED } from '@tender/contracts';
import {
  bindingOf,
  container,
  eventually,
  inGang,
  namespace,
  node,
  numbered,
  pod,
  skipWithout,
  stateOf,
  TenderProcess,
  TestCluster,
  type FaultProxy,
} from '@tender/harness';
import { natsCredsFile, startJaeger } from '@tender/sandbox';
import { createLogger } from '@tender/service';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';

const OWNER = { 'scheduling.tender/scheduler': 'tender', 'scheduling.tender/lease-namespace': 'kube-system' };
const TAINT = { key: NAMES.lent, effect: 'NoSchedule' };
const PROVIDER = ['--provider-id', 'elsewhere:///{node}'];
const DESK = ['--label', 'room=study', '--ports', '31000-31003', '--gpus', '2'];

let cluster: TestCluster;
let proxy: FaultProxy;
let tender: TenderProcess;
let relay: TenderProcess;
let desk: TenderProcess;
/** What the relay and the host `desk` last said to each other. */
const line = { wanted: { launches: [], pods: [] }, tasks: [], everWanted: new Set<string>() };
let bus: Bus;
let jaeger;
const hosts: TenderProcess[] = [];

const on = (host: string, name: string, options = {}) =>
  pod(name, {
    tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
    nodeSelector: { 'kubernetes.io/hostname': host },
    ...options,
  });
const cpu = (amount: string) => ({ requests: { cpu: amount } });
const withPorts = (...ports) => ({
  annotations: { [NAMES.hostPortsAnnotation]: 'assign' },
  containers: [container('app', {}, { ports })],
});

const nodeOf = (name: string) => cluster.kube.get(`/api/v1/nodes/${name}`);
const leaseOf = (name: string) =>
  cluster.kube.get(`/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`);
const uidOf = async (name: string) => (await cluster.pod(name)).metadata.uid;
const portsOf = async (name: string) =>
  JSON.parse((await cluster.pod(name)).metadata.annotations[NAMES.portsAnnotation]).map(
    ({ hostPort }) => hostPort,
  );
const logOf = async (name: string) =>
  text((await cluster.kube.stream(`/api/v1/namespaces/default/pods/${name}/log`, {})).body);
const runs = (...names: string[]) =>
  eventually(async () => {
    for (const name of names) expect((await cluster.pod(name)).status.phase, name).toBe('Running');
  });
const waits = (name: string, reason: string) =>
  eventually(async () => expect(await cluster.reasonOf(name), name).toContain(reason));

async function lend(name: string, options?): Promise<TenderProcess> {
  const host = await cluster.lend(name, options);
  hosts.push(host);
  return host;
}

async function why(name: string): Promise<string> {
  const creds = natsCredsFile(cluster.servers.dataDir);
  const command = new TenderProcess([
    'why',
    name,
    '--nats-url',
    cluster.nats.url,
    '--nats-creds-file',
    creds,
  ]);
  await command.exited();
  return command.output;
}

/** A host that the test plays, with an invitation of its own. It answers each set as `answer` says. */
async function playHost(name: string, { labels = {}, version = 1, answer = undefined } = {}) {
  const { url, ca, ...user } = (await cluster.invite(name)).invitation.nats;
  const log = createLogger('silent');
  const own = await Bus.connect({
    url,
    ca,
    user,
    schedulerName: 'tender',
    host: name,
    clientName: name,
    log,
  });
  const loan = {
    resources: { cpu: 4000, memory: 2 ** 30, pods: 10 },
    ports: { from: 31000, to: 31000 },
    labels,
    allows: [],
    simulated: true,
    architecture: 'amd64',
  };
  const host = { set: undefined, version, revision: 0 };
  const beat = () => ({ agent: name, revision: host.revision, applied: host.set?.number });
  let answers = { epoch: 0, counter: 0 };
  own.subscribe(WANTED, new AbortController().signal, (set) => {
    answers = set.question ?? answers;
    host.set = set;
    host.revision++;
    const tasks = set.launches.map((launch) => ({ ...launch, state: 'accepted', ...answer?.(launch) }));
    const report = { ...beat(), answers, loan, closesAt: Date.parse('2100-01-01'), state: 'open', tasks };
    if (host.version === REPORT.version) own.publish(REPORT, report);
  });
  const timer = setInterval(() => own.publish({ ...BEAT, version: host.version }, beat()), 200);
  onTestFinished(() => {
    clearInterval(timer);
    return own.close();
  });
  return host;
}

beforeAll(async () => {
  cluster = await TestCluster.start();
  const front = await cluster.startProxy();
  proxy = front.proxy;
  bus = await Bus.connect({
    ...cluster.nats,
    schedulerName: 'tender',
    host: 'desk',
    clientName: 'test',
    log: createLogger('silent'),
  });
  const { signal } = new AbortController();
  bus.subscribe(REPORT, signal, ({ tasks }) => (line.tasks = tasks));
  bus.subscribe(WANTED, signal, (set) => {
    line.wanted = set;
    for (const { id } of [...set.launches, ...set.pods]) line.everWanted.add(id.split('.')[0]);
  });
  tender = cluster.up({ kubeconfig: front.kubeconfig, flags: PROVIDER });
  desk = await lend('desk', { flags: DESK });
  await tender.ready();
});

afterEach(async ({ task }) => {
  if (task.result?.state === 'fail')
    for (const { args, output } of [...cluster.tenders, ...hosts]) console.error(args[0], output);
  await Promise.all(
    (await cluster.pods()).map(({ metadata }) =>
      cluster.delete({ pod: `${metadata.namespace}/${metadata.name}` }),
    ),
  );
  await eventually(() => expect(line.tasks).toEqual([]));
  // A pod that is deleted by force still holds room on the host, which may then refuse a launch.
  desk.output = '';
});

afterAll(async () => {
  await bus?.close();
  await cluster?.stop();
});

test('only a toleration that names the key opts a pod in', async () => {
  await cluster.create(
    pod('plain'),
    pod('blanket', { tolerations: [{ operator: 'Exists' }] }),
    on('desk', 'named'),
  );
  await runs('named');
  await waits('blanket', `need a toleration that names ${NAMES.lent}`);
  await waits('plain', 'untolerated taint');
});

test('the virtual Node and its Lease are kept, and what others add stays', async () => {
  const expected = {
    metadata: {
      labels: {
        room: 'study',
        'kubernetes.io/hostname': 'desk',
        'kubernetes.io/os': 'linux',
        'node.kubernetes.io/exclude-from-external-load-balancers': 'true',
        [NAMES.lent]: 'true',
        [NAMES.simulatedLabel]: 'true',
        ...OWNER,
      },
      annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' },
    },
    spec: { providerID: 'elsewhere:///desk', taints: expect.arrayContaining([TAINT]) },
    status: {
      capacity: { pods: '110' },
      allocatable: { cpu: '4', memory: '8Gi', pods: '0', 'nvidia.com/gpu': '2' },
      conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'True' })]),
    },
  };
  const isKept = () =>
    eventually(async () => {
      const object = await nodeOf('desk');
      expect(object).toMatchObject(expected);
      expect((await leaseOf('desk')).metadata).toMatchObject({
        labels: OWNER,
        ownerReferences: [{ uid: object.metadata.uid }],
      });
      return object;
    });
  const first = await isKept();
  await cluster.create(on('desk', 'resident'));
  await runs('resident');

  const theirs = { key: 'example.com/theirs', effect: 'PreferNoSchedule' };
  await cluster.patch(
    { node: 'desk' },
    {
      metadata: { labels: { [NAMES.lent]: null, room: 'cellar', team: 'blue' } },
      spec: { unschedulable: true, taints: [theirs] },
    },
  );
  expect(await isKept()).toMatchObject({
    metadata: { uid: first.metadata.uid, labels: { team: 'blue' } },
    spec: { unschedulable: true, taints: [theirs, TAINT] },
  });
  await cluster.create(on('desk', 'late'));
  await waits('late', 'unschedulable');

  await cluster.delete({ node: 'desk' });
  expect((await isKept()).metadata.uid).not.toBe(first.metadata.uid);
  await runs('late', 'resident');
});

test('a real Node of the same name is never touched', async () => {
  // Unheard at first, so that the Node can appear between the invitation and the first report.
  const twin = await playHost('twin', { version: 2 });
  await cluster.create(node('twin'), pod('native', { nodeName: 'twin' }));
  const before = [await nodeOf('twin'), await cluster.pod('native')];
  twin.version = 1;
  await eventually(() => expect(twin.set?.complaint).toBe('the cluster has another Node named twin'));
  await cluster.revoke('twin');
  await tender.says(/"node":"twin".*has no valid invitation/);
  expect([await nodeOf('twin'), await cluster.pod('native')]).toEqual(before);
  await expect(leaseOf('twin')).rejects.toThrow('404');
  await cluster.delete({ node: 'twin' });
});

test('the host accepts a task before the Binding, which records it, and runs it only after', async () => {
  const held = proxy.inject(bindingOf('a'), { kind: 'hold' });
  await cluster.create(on('desk', 'a'));
  await eventually(() => expect(held.caught).toHaveLength(1));
  const { uid, resourceVersion } = (await cluster.pod('a')).metadata;
  const id = `${uid}.${resourceVersion}`;
  await eventually(() => expect(line.tasks).toMatchObject([{ id, state: 'accepted' }]));
  expect(line.wanted).toMatchObject({ launches: [{ id }], pods: [] });

  held.lift();
  await runs('a');
  expect((await cluster.pod('a')).metadata.annotations).toEqual({
    [NAMES.admissionAnnotation]: expect.any(String),
    [NAMES.formatAnnotation]: '1',
    [NAMES.taskAnnotation]: id,
    [NAMES.agentAnnotation]: (await nodeOf('desk')).metadata.annotations[NAMES.agentAnnotation],
    [NAMES.portsAnnotation]: '[]',
    ...OWNER,
  });
});

test('room is never given twice', async () => {
  const names = numbered('p', 10);
  await Promise.all(names.map((name) => cluster.create(on('desk', name, cpu('1')))));
  const fourRun = (waiting: number) =>
    eventually(async () => {
      const pods = await cluster.pods();
      const running = pods.filter(({ status }) => status.phase === 'Running');
      expect([running.length, pods.filter((one) => stateOf(one) === 'waits').length]).toEqual([4, waiting]);
      return running;
    });
  for (const { metadata } of (await fourRun(6)).slice(2)) await cluster.delete({ pod: metadata.name }, 30);
  await fourRun(4);
  expect(desk.output).not.toContain('was refused');
});

test('a pod that cannot work on a host says why, and a new host wakes it', async () => {
  await cluster.create(
    namespace('ml'),
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data', annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { volumeName: 'data', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1' } } },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1' }, hostPath: { path: '/data' } },
    },
    on('desk', 'stateful', { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] }),
    on('desk', 'ml-prying', { namespace: 'ml', hostPID: true, nodeSelector: {} }),
  );
  await waits('stateful', 'the pod uses a persistentVolumeClaim volume');
  await waits('ml/ml-prying', 'do not allow host-namespaces');

  const flags = ['--allow', 'host-namespaces', '--for', '1h'];
  const lab = await lend('lab', { flags, invite: { namespaces: ['ml'] } });
  await runs('ml/ml-prying');
  await cluster.create(
    on('lab', 'outsider'),
    on('lab', 'mounting', { namespace: 'ml', volumes: [{ name: 'v', hostPath: { path: '/data' } }] }),
    // Within the hour, but not before the take-back begins.
    on('lab', 'long', { namespace: 'ml', activeDeadlineSeconds: 3570 }),
    on('lab', 'short', { namespace: 'ml', activeDeadlineSeconds: 600 }),
  );
  await waits('outsider', 'are not invited for this namespace');
  await waits('ml/mounting', 'do not allow host-paths');
  await waits('ml/long', "are taken back before the pod's activeDeadlineSeconds");
  await runs('ml/short');
  await lab.stop();
});

test('a gang goes there only if it is annotated, and then whole', async () => {
  const gang = (name: string, size: number, annotations = {}) =>
    numbered(name, size).map((member) =>
      on('desk', member, { ...cpu('1'), annotations: { ...inGang(name, size), ...annotations } }),
    );
  const willing = { [NAMES.gangOnLentAnnotation]: 'true' };
  await cluster.create(...gang('plain', 2), ...gang('fits', 3, willing));
  await runs(...numbered('fits', 3));
  await waits('plain0', 'the pod is in a gang');
  await cluster.create(...gang('late', 2, willing));
  await waits('late1', 'there is room for 1');
  expect(stateOf(await cluster.pod('late0'))).not.toBe('desk');
  expect(line.tasks).toHaveLength(3);
});

test('each pod gets GPUs of its own', async () => {
  const gpu = { requests: { 'nvidia.com/gpu': '1' } };
  await cluster.create(on('desk', 'a', gpu), on('desk', 'b', gpu));
  await runs('a', 'b');
  await cluster.create(on('desk', 'c', gpu));
  await waits('c', 'Insufficient nvidia.com/gpu');
  const deviceOf = (name: string) => eventually(async () => /^device .*/m.exec(await logOf(name))[0]);
  const [a, b] = await Promise.all(['a', 'b'].map(deviceOf));
  expect(a).not.toBe(b);
  await cluster.delete({ pod: 'a' }, 30);
  await runs('c');
  expect(await deviceOf('c')).toBe(a);
});

test('an incompatible host is not offered, and is told why', async () => {
  const [vain, newer] = await Promise.all([
    playHost('vain', { labels: { 'node-role.kubernetes.io/control-plane': '' } }),
    playHost('newer', { version: 2 }),
  ]);
  await eventually(() => {
    expect(vain.set?.complaint).toBe(
      "the label node-role.kubernetes.io/control-plane is not a host's to set",
    );
    expect(newer.set?.complaint).toContain('schema version 2; this release reads 1');
  });
  for (const name of ['vain', 'newer']) await expect(nodeOf(name)).rejects.toThrow('404');

  newer.version = 1;
  await eventually(() => nodeOf('newer'));
  await eventually(() => expect(newer.set.complaint).toBeUndefined());
  for (const name of ['vain', 'newer']) await cluster.revoke(name);
});

test('a launch that the host refuses is withdrawn, and its room goes to another pod', async () => {
  const refusal = { state: 'refused', fault: { reason: 'InvalidPod', message: 'not that one' } };
  const picky = await playHost('picky', { answer: ({ name }) => (name === 'unwanted' ? refusal : {}) });
  await cluster.create(on('picky', 'unwanted', cpu('4')));
  await eventually(async () =>
    expect((await cluster.eventsOf('unwanted')).map(({ message }) => message)).toContain(
      'The launch on picky failed: picky refused the launch: not that one',
    ),
  );
  await eventually(() => expect(picky.set.launches).toEqual([]));
  // Of a higher priority, so that the two do not take turns for long.
  await cluster.create(on('picky', 'wanted', { ...cpu('4'), priorityClassName: 'system-cluster-critical' }));
  await eventually(async () => expect(stateOf(await cluster.pod('wanted'))).toBe('picky'));
  expect((await cluster.pod('unwanted')).spec.nodeName).toBeUndefined();
  await cluster.revoke('picky');
});

test('after a refused Binding the task is withdrawn, and the room goes to another pod', async () => {
  const forbidden = proxy.inject(bindingOf('a'), { kind: 'answer', status: 403 });
  await cluster.create(on('desk', 'a', cpu('4')));
  await waits('a', 'The Binding to desk failed');
  await cluster.create(on('desk', 'b', cpu('4')));
  await runs('b');
  forbidden.lift();
  const { metadata, spec } = await cluster.pod('a');
  expect([spec.nodeName, metadata.annotations]).toEqual([undefined, undefined]);
  await eventually(() => expect(line.tasks).toMatchObject([{ name: 'b' }]));
  expect(desk.output).not.toContain('was refused');
});

test('a pod that someone else binds there is never sent, and can be deleted', async () => {
  await cluster.create(on('desk', 'stray', { nodeName: 'desk' }), on('desk', 'after'));
  await runs('after');
  const { metadata, status } = await cluster.pod('stray');
  expect(status.phase).toBe('Pending');
  await cluster.delete({ pod: 'stray' }, 3600);
  await eventually(async () => expect(await cluster.findPod('stray')).toBeUndefined());
  expect(line.everWanted).toContain(await uidOf('after'));
  expect(line.everWanted).not.toContain(metadata.uid);
});

test('a host that is low on disk rescinds its offer', async () => {
  await desk.stop('SIGUSR2');
  desk = await lend('desk', { flags: [...DESK, '--min-free-disk', '1Pi'] });
  await tender.says(/"node":"desk".*is low on disk/);
  await cluster.create(on('desk', 'a'));
  await waits('a', 'offer no room now');
  await eventually(async () => expect(await why('a')).toContain('desk: is low on disk'));

  await desk.stop('SIGUSR2');
  desk = await lend('desk', { flags: DESK });
  await runs('a');
});

test('host ports are distinct and in range, and stay held when Tender restarts', async () => {
  await cluster.create(on('desk', 'fixed', withPorts({ containerPort: 80, hostPort: 31001 })));
  await runs('fixed');
  await cluster.create(
    on('desk', 'two', withPorts({ containerPort: 80 }, { containerPort: 81 })),
    on('desk', 'stray', withPorts({ containerPort: 80, hostPort: 8080 })),
  );
  await runs('two');
  expect([await portsOf('fixed'), await portsOf('two')]).toEqual([[31001], [31000, 31002]]);
  await waits('stray', 'do not lend the requested pod ports');

  await tender.stop();
  jaeger = await startJaeger(cluster.servers);
  const variables = { OTEL_EXPORTER_ZIPKIN_ENDPOINT: jaeger?.zipkinUrl };
  const services = ['relay', 'queue', 'offers', 'binder'].map((name) => cluster.run(name, { variables }));
  [relay] = await Promise.all(services.map((service) => service.ready()));
  await cluster.create(on('desk', 'last', withPorts({ containerPort: 80 })));
  await runs('last');
  expect(await portsOf('last')).toEqual([31003]);
  await cluster.create(
    on('desk', 'extra', withPorts({ containerPort: 80 })),
    on('desk', 'clash', withPorts({ containerPort: 80, hostPort: 31002 })),
  );
  await waits('extra', 'have too few free ports to assign');
  await waits('clash', 'free ports for the requested pod ports');
  await cluster.delete({ pod: 'fixed' }, 30);
  await runs('extra');
  expect(await portsOf('extra')).toEqual([31001]);
});

test('one pod is one trace, from the queue to the executor', async ({ skip }) => {
  await skipWithout(skip, 'jaeger-all-in-one');
  const before = Date.now();
  await cluster.create(on('desk', 'traced'));
  const url = `${jaeger.uiUrl}/api/traces/${traceIdOf(await uidOf('traced'))}`;
  await eventually(async () => {
    const [{ spans, processes }] = (await (await fetch(url)).json()).data;
    const nameOf = ({ spanID }) => spans.find((span) => span.spanID === spanID)?.operationName;
    const lines = spans.map(({ operationName, processID, references }) =>
      [`${processes[processID].serviceName}: ${operationName}`, ...references.map(nameOf)].join(' under '),
    );
    expect(lines.sort()).toEqual([
      'tender-binder: bind under match',
      'tender-executor: accept task under launch',
      'tender-executor: fetch pod under launch',
      'tender-executor: start pod under launch',
      'tender-offers: match under schedule pod',
      'tender-queue: schedule pod',
      'tender-relay: launch under bind',
    ]);
    // Jaeger's times are in microseconds.
    for (const { operationName, startTime, duration } of spans) {
      expect(startTime / 1000, operationName).toBeGreaterThanOrEqual(before);
      expect((startTime + duration) / 1000, operationName).toBeLessThanOrEqual(Date.now());
    }
  });
});

test('an offer expires while the relay is frozen, and its reason lingers', async () => {
  // Too large for the host, so that no launch waits for the relay.
  await cluster.create(on('desk', 'large', cpu('5')));
  relay.signal('SIGSTOP');
  try {
    await eventually(async () =>
      expect(await why('large')).toContain('had an offer that expired, because the relay has fallen silent'),
    );
    await cluster.create(on('desk', 'a'));
    await waits('a', 'offer no room now');
  } finally {
    relay.signal('SIGCONT');
  }
  await runs('a');
});
