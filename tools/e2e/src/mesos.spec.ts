// Offers and tasks. One Tender serves all the tests, and each has an agent of its own.
import { NAMES } from '@tender/contracts';
import { container, eventually, inGang, numbered, pod, startControllers } from '@tender/harness';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { briefly, MesosWorld, podOn, publicFilesOf } from './mesos.fixture.js';

const CREDENTIALS = { principal: 'tender', secret: 'open sesame' };

let world: MesosWorld;
let cluster, mesos, tender;

const acceptsOn = ({ id }) =>
  mesos
    .calls('ACCEPT')
    .filter(({ accept }) => accept.operations[0].launch.task_infos[0].agent_id.value === id);
const offersOf = ({ id }) =>
  mesos
    .events('OFFERS')
    .flatMap(({ at, offers }) =>
      offers.offers.filter(({ agent_id }) => agent_id.value === id).map((offer) => ({ at, ...offer })),
    );

beforeAll(async () => {
  world = await MesosWorld.start({ credentials: CREDENTIALS, executorTokens: true });
  ({ cluster, mesos } = world);
  const secret = cluster.writeFile('secret', `\uFEFF${CREDENTIALS.secret}\r\n`);
  const flags = ['--mesos-master', mesos.url, '--mesos-simulate', '--mesos-roles=batch', '--log-level=debug'];
  const times = ['--mesos-offer-hold=2s', '--mesos-suppress-after=2s'];
  tender = cluster.up({
    ownBus: true,
    flags: [
      ...flags,
      ...times,
      '--mesos-address=192.0.2.0/24',
      '--mesos-principal=tender',
      '--mesos-secret-file',
      secret,
    ],
  });
  await Promise.all([tender.ready(), startControllers(cluster, 'job-controller')]);
});
afterEach(({ task }) => {
  if (task.result?.state === 'fail') world.showOutput();
  expect(mesos.violations.splice(0)).toEqual([]);
});
afterAll(() => world.stop());

test('it subscribes to last, and keeps its id in the API server', async () => {
  const stored = await eventually(() =>
    cluster.kube.get('/api/v1/namespaces/kube-system/configmaps/tender.mesos'),
  );
  expect(mesos.frameworks()).toMatchObject([
    {
      id: JSON.parse(stored.data['framework.json']).id,
      info: { checkpoint: true, failover_timeout: 7 * 86_400, roles: ['batch'], principal: 'tender' },
    },
  ]);
});

describe.concurrent('on an agent', () => {
  test('a Job finishes, and its room returns to Mesos', async () => {
    const agent = await mesos.addAgent({ hostname: 'jobs', domainSocket: true });
    const { metadata, spec } = podOn('jobs', 'unused', briefly());
    const template = { metadata: { annotations: metadata.annotations }, spec };
    await cluster.create({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'job' },
      spec: { completions: 2, template },
    });
    await eventually(async () =>
      expect((await cluster.kube.get('/apis/batch/v1/namespaces/default/jobs/job')).status.succeeded).toBe(2),
    );
    const finished = { states: ['TASK_STARTING', 'TASK_RUNNING', 'TASK_FINISHED'], acknowledged: true };
    const ran = ({ agentId, states }) => agentId === agent.id && states.includes('TASK_RUNNING');
    await eventually(() => expect(mesos.tasks().filter(ran)).toMatchObject([finished, finished]));
    await eventually(() => expect(agent.free()).toMatchObject({ cpus: 3.75, mem: 3328 }));
    expect(agent.executors()).toMatchObject([{ info: { command: { value: 'tender mesos executor' } } }]);
    const files = await publicFilesOf(agent);
    expect([...new Set(files.map(([name]) => name))].sort()).toEqual(['stderr', 'stdout']);
    expect(files.join()).not.toContain('default/job');
    expect(world.privateLogs().join()).toContain('default/job');
  });

  test('attributes become labels, and many pods go in one call, with the overhead charged once', async () => {
    const names = numbered('many', 7);
    const requests = { cpu: '500m', memory: '100M' };
    await cluster.create(...names.map((name) => podOn('many.example', name, { requests })));
    for (const name of names) await world.waitsWith(name, '');
    const attributes = { rack: 'r1', level: 1.5, 'odd name': 'a/b' };
    const agent = await mesos.addAgent({ hostname: 'Many.Example', attributes });
    for (const name of names) await world.reaches(name, 'Running');
    // Late writes of why they wait can void several claims, and each of those pods may follow in a call of its own.
    expect(acceptsOn(agent).length).toBeLessThan(names.length);
    await eventually(() => expect(agent.free().cpus).toBe(0.25));

    const { metadata, spec } = await world.node('many.example');
    expect(spec.taints).toEqual([{ key: NAMES.lent, effect: 'NoSchedule' }]);
    expect(Object.entries(metadata.labels).filter(([key]) => key.includes('mesos.'))).toEqual([
      ['mesos.scheduling.tender/level', '1.5'],
      [
        expect.stringMatching(/^mesos.scheduling.tender\/odd-name-\w{6}$/),
        expect.stringMatching(/^a-b-\w{6}$/),
      ],
      ['mesos.scheduling.tender/rack', 'r1'],
    ]);
    expect((await cluster.pod('many0')).metadata.annotations[NAMES.agentAnnotation]).toBe(agent.id);

    await cluster.create(podOn('many.example', 'eighth', { requests }));
    await world.waitsWith('eighth', 'offered with too little cpu');
    await cluster.delete({ pod: 'many0' }, 30);
    await world.taskIs('many0', { state: 'TASK_KILLED', acknowledged: true });
    await world.reaches('eighth', 'Running');
    expect(await cluster.findPod('many0')).toBeUndefined();
  });

  test('reservations, port ranges and GPUs are respected', async () => {
    await mesos.addAgent({
      hostname: 'rich',
      resources: {
        cpus: 2,
        mem: 2048,
        gpus: 2,
        ports: [
          [31000, 31000],
          [31005, 31005],
        ],
      },
      reserved: [
        { role: 'batch', cpus: 1, principal: 'ops', labels: { why: 'test' }, ports: [[80, 80]] },
        { role: 'others', cpus: 8, ports: [[443, 443]] },
      ],
    });
    const serving = (name, ports, requests = {}) =>
      podOn('rich', name, {
        annotations: { [NAMES.hostPortsAnnotation]: 'assign' },
        containers: [container('app', requests, { ports })],
      });
    const ports = [{ containerPort: 80, hostPort: 80 }, { containerPort: 81 }, { containerPort: 82 }];
    await world.run(serving('rich', ports, { cpu: '1500m', 'nvidia.com/gpu': '1' }));
    expect(world.tasksOf('rich').at(-1).resources).toMatchObject({
      cpus: 1.5,
      mem: 288,
      gpus: 1,
      ports: [
        [80, 80],
        [31000, 31000],
        [31005, 31005],
      ],
    });

    await cluster.create(
      serving('foreign-port', [{ containerPort: 443, hostPort: 443 }]),
      serving('second-gpu', [], { 'nvidia.com/gpu': '1' }),
    );
    await world.waitsWith('foreign-port', 'do not lend the requested pod ports');
    await world.waitsWith('second-gpu', 'give nvidia.com/gpu to one pod at a time');
    expect([world.tasksOf('foreign-port'), world.tasksOf('second-gpu')]).toEqual([[], []]);
    for (const name of ['foreign-port', 'second-gpu']) await cluster.delete({ pod: name });
  });

  test("a Service publishes a pod at the agent's address and its assigned port", async () => {
    await mesos.addAgent({ hostname: 'web', executorEnvironment: { TENDER_ADDRESS: '192.0.2.7' } });
    const metadata = { name: 'web', annotations: { [NAMES.selectorAnnotation]: 'app=web' } };
    await cluster.create({ apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } });
    const containers = [container('app', {}, { ports: [{ containerPort: 80 }] })];
    await world.run(
      podOn('web', 'web', {
        labels: { app: 'web' },
        annotations: { [NAMES.hostPortsAnnotation]: 'assign' },
        containers,
      }),
    );
    const [[port]] = world.tasksOf('web').at(-1).resources.ports;
    await eventually(async () =>
      expect((await cluster.kube.get('/api/v1/namespaces/default/endpoints/web')).subsets).toMatchObject([
        { addresses: [{ ip: '192.0.2.7' }], ports: [{ port }] },
      ]),
    );
  });

  test('a maintenance window keeps off the pods that would run into it', async () => {
    const agent = await mesos.addAgent({ hostname: 'due' });
    agent.scheduleMaintenance({ start: new Date(Date.now() + 3_600_000) });
    await cluster.create(podOn('due', 'long', { activeDeadlineSeconds: 7200 }));
    await world.waitsWith('long', "taken back before the pod's activeDeadlineSeconds");
    await world.run(podOn('due', 'short', { activeDeadlineSeconds: 600 }));
    await eventually(() => expect(mesos.calls('DECLINE_INVERSE_OFFERS')).not.toEqual([]));

    agent.scheduleMaintenance({ start: new Date() });
    await eventually(async () =>
      expect((await world.ask('why', 'long', '--all-nodes')).output).toContain(
        'is in its maintenance window',
      ),
    );
    expect(world.tasksOf('long')).toEqual([]);
    agent.cancelMaintenance();
    await world.reaches('long', 'Running');
  });

  test('a gang starts across agents, whose room comes in several offers', async () => {
    for (const hostname of ['left', 'right'])
      await mesos.addAgent({ hostname, attributes: { pair: 'yes' }, maxOffer: { cpus: 2 } });
    const options = {
      nodeSelector: { 'mesos.scheduling.tender/pair': 'yes' },
      requests: { cpu: '3' },
      annotations: { ...inGang('pair', 2), [NAMES.gangOnLentAnnotation]: 'true' },
    };
    await world.run(...['one', 'two'].map((name) => podOn('', name, options)));
    expect(new Set(['one', 'two'].map((name) => world.tasksOf(name).at(-1).agentId)).size).toBe(2);
  });
});

test('an unused offer is held, declined and remembered; offers are suppressed until an opted-in pod waits', async () => {
  const agent = await mesos.addAgent({ hostname: 'idle' });
  await cluster.create(podOn('idle', 'huge', { requests: { cpu: '100' } }));
  const [offer] = await eventually(() => (expect(offersOf(agent)).not.toEqual([]), offersOf(agent)));
  const decline = await eventually(() => {
    const found = mesos.calls('DECLINE').find(({ decline }) => decline.offer_ids[0].value === offer.id.value);
    expect(found).toBeDefined();
    return found;
  });
  expect(decline.at - offer.at).toBeGreaterThanOrEqual(2000);
  expect(decline.decline.filters.refuse_seconds).toBe(5);

  await cluster.delete({ pod: 'huge' });
  await cluster.create(pod('not-opted-in'));
  await eventually(() =>
    expect([mesos.frameworks()[0].suppressedRoles, mesos.offers()]).toEqual([['batch'], []]),
  );
  expect((await world.ask('describe', 'offers', 'mesos-idle')).output).toContain(
    'had an offer that no pod took',
  );
  await world.run(podOn('idle', 'awaited'));
});

test.each([
  ['an offer that is rescinded', 'rescinded', () => mesos.rescindBeforeNextAccept()],
  ['a launch that is dropped', 'dropped', () => mesos.dropNextLaunch()],
  ['a launch that is lost without a word', 'unheard', () => mesos.dropNextLaunch({ silently: true })],
])('%s sends the pod back unbound, for a new task id', async (_title, name, spoil) => {
  spoil();
  await world.run(podOn('idle', name));
  const [first, ...later] = world.tasksOf(name);
  const ran = later.filter(({ states }) => states.includes('TASK_RUNNING')).map(({ id }) => id);
  expect(first.states).not.toContain('TASK_STARTING');
  expect(ran).not.toContain(first.id);
  expect(ran).toEqual([(await cluster.pod(name)).metadata.annotations[NAMES.taskAnnotation]]);
});

test("an executor's credential lasts 6 h", () => {
  const { jwt } = JSON.parse(atob(mesos.tasks()[0].info.data)).invitation.nats;
  const { iat, exp } = JSON.parse(Buffer.from(jwt.split('.')[1], 'base64url').toString());
  expect(Math.round((exp - iat) / 3600)).toBe(6);
});

test('no secret has reached a log', () => {
  const { seed } = JSON.parse(atob(mesos.tasks()[0].info.data)).invitation.nats;
  const logs = [
    tender.output,
    ...mesos.executors().map(({ output }) => output()),
    ...world.privateLogs(),
  ].join();
  for (const secret of [seed, CREDENTIALS.secret, btoa(`tender:${CREDENTIALS.secret}`)])
    expect(logs).not.toContain(secret);
});

test('`tender mesos teardown` ends the framework and its pods, and a running Tender starts anew', async () => {
  const [{ id }] = mesos.frameworks();
  expect(await world.ask('mesos', 'teardown')).toEqual({ code: 0, output: expect.stringContaining(id) });
  await world.reaches('awaited', 'Failed');
  await eventually(() => expect(mesos.frameworks()).toMatchObject([{ removed: true }, { subscribed: true }]));
  // Learning that an id is retired means being refused with it.
  expect(mesos.violations.splice(0).filter((text) => !text.includes('removed'))).toEqual([]);
});
