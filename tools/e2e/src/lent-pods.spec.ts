// What a pod on a lent host is given, through the real commands. The simulated host logs a hash of each
// variable and file. One Tender and one host serve all the tests, which run in order.
import { execFile } from 'node:child_process';
import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Bus } from '@tender/bus';
import { BODY, NAMES, WANTED } from '@tender/contracts';
import { container, eventually, pod, TenderProcess, TestCluster } from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { pino } from 'pino';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';

const SECRETS = {
  password: randomUUID(),
  rotated: randomUUID(),
  late: randomUUID(),
  pull: randomUUID(),
  token: '',
};
const ON_LENT_HOST = { tolerations: [{ key: NAMES.lent, operator: 'Exists' }] };

let cluster: TestCluster;
let tender: TenderProcess;
let host: TenderProcess;
let kubectlProgram: string;
/** A second connection with the host's own invitation, which sees what the host sees. */
let hostBus: Bus;
let wanted = [];

const digest = (value: string | Buffer) => `sha256:${hash('sha256', value).slice(0, 12)}`;
const object = (kind: string, name: string, fields = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name },
  ...fields,
});

function kubectl(...args: string[]) {
  const flags = [
    '--kubeconfig',
    cluster.controlPlane.kubeconfig,
    '--cache-dir',
    cluster.servers.folder('kubectl'),
  ];
  return promisify(execFile)(kubectlProgram, [...flags, ...args]);
}

const logOf = async (name: string, ...flags: string[]) =>
  (await kubectl('logs', name, ...flags)).stdout.trimEnd().split('\n');

const runs = (name: string) =>
  eventually(async () => expect((await cluster.pod(name)).status.phase).toBe('Running'));

async function bodyOf(name: string) {
  const taskId = (await cluster.pod(name)).metadata.annotations[NAMES.taskAnnotation];
  const request = { ...wanted.find(({ id }) => id === taskId), offset: 0 };
  return JSON.parse(atob((await hostBus.request(BODY, request, { timeoutMs: 10_000 })).data));
}

beforeAll(async () => {
  cluster = await TestCluster.start();
  kubectlProgram = (await findPrograms(['kubectl'])).kubectl;
  const { invitation, file } = await cluster.invite('attic');
  const flags = ['--pod-refresh-interval', '300ms', '--pod-api-server', 'https://api.invalid:8443'];
  tender = cluster.up({ flags: [...flags, '--log-level', 'debug'] });
  const lend = ['lend', '--simulate', '--cpu=2', '--memory=1Gi', '--log-level=debug'];
  host = new TenderProcess([...lend, '--invite', file, '--data-dir', cluster.servers.folder('attic')]);
  const { url, ca, ...user } = invitation.nats;
  const log = pino({ enabled: false });
  hostBus = await Bus.connect({
    url,
    ca,
    user,
    schedulerName: 'tender',
    host: 'attic',
    clientName: 'test',
    log,
  });
  hostBus.subscribe(WANTED, new AbortController().signal, ({ pods }) => (wanted = pods));
  await tender.ready();
});

afterEach(({ task }) => {
  if (task.result?.state === 'fail') console.error(tender.output, host.output);
});

afterAll(async () => {
  await host?.stop('SIGKILL');
  await hostBus?.close();
  await cluster?.stop();
});

test('every kind of reference arrives', async () => {
  const binary = Buffer.from([0, 255, 128]);
  const auths = { 'registry.invalid': { auth: btoa(`ann:${SECRETS.pull}`) } };
  const volumes = [
    { name: 'config', configMap: { name: 'settings' } },
    { name: 'secret', secret: { secretName: 'login', items: [{ key: 'password', path: 'db/password' }] } },
    {
      name: 'self',
      downwardAPI: { items: [{ path: 'labels', fieldRef: { fieldPath: 'metadata.labels' } }] },
    },
    {
      name: 'access',
      projected: {
        sources: [
          { serviceAccountToken: { path: 'token', audience: 'vault', expirationSeconds: 900 } },
          { configMap: { name: 'settings', items: [{ key: 'color', path: 'paint' }] } },
          { secret: { name: 'absent', optional: true } },
        ],
      },
    },
  ];
  const app = container(
    'app',
    {},
    {
      ports: [{ containerPort: 80 }],
      volumeMounts: volumes.map(({ name }) => ({ name, mountPath: `/${name}` })),
      envFrom: [{ prefix: 'MAP_', configMapRef: { name: 'settings' } }, { secretRef: { name: 'login' } }],
      env: [
        { name: 'COLOR', valueFrom: { configMapKeyRef: { name: 'settings', key: 'color' } } },
        { name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } },
        { name: 'NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
        { name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
        { name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
        { name: 'CPUS', valueFrom: { resourceFieldRef: { resource: 'limits.cpu' } } },
      ],
    },
  );
  await cluster.create(
    object('ServiceAccount', 'robot'),
    object('ConfigMap', 'settings', {
      data: { color: 'red' },
      binaryData: { blob: binary.toString('base64') },
    }),
    object('Secret', 'login', { stringData: { password: SECRETS.password } }),
    object('Secret', 'pull', {
      type: 'kubernetes.io/dockerconfigjson',
      stringData: { '.dockerconfigjson': JSON.stringify({ auths }) },
    }),
    pod('web', {
      ...ON_LENT_HOST,
      labels: { tier: 'front' },
      annotations: { [NAMES.hostPortsAnnotation]: 'assign' },
      serviceAccountName: 'robot',
      imagePullSecrets: [{ name: 'absent' }, { name: 'pull' }],
      containers: [app],
      volumes,
    }),
  );
  await runs('web');

  const [{ hostPort }] = JSON.parse((await cluster.pod('web')).metadata.annotations[NAMES.portsAnnotation]);
  const values = {
    'env MAP_color': 'red',
    'env password': SECRETS.password,
    'env COLOR': 'red',
    'env PASSWORD': SECRETS.password,
    'env NAME': 'web',
    'env NODE': 'attic',
    'env CPUS': '2',
    'env KUBERNETES_SERVICE_HOST': 'api.invalid',
    'env KUBERNETES_SERVICE_PORT': '8443',
    'file /config/color': 'red',
    'file /config/blob': binary,
    'file /secret/db/password': SECRETS.password,
    'file /self/labels': 'tier="front"',
    'file /access/paint': 'red',
  };
  expect(await eventually(() => logOf('web'))).toEqual(
    expect.arrayContaining([
      'hostname web',
      'env IP from the host',
      `port 80/TCP on host port ${hostPort}`,
      ...Object.entries(values).map(([what, value]) => `${what} ${digest(value)}`),
    ]),
  );
  expect((await bodyOf('web')).registries).toEqual([
    { 'registry.invalid': { username: 'ann', password: SECRETS.pull } },
  ]);
  expect(await logOf('web', '--tail=2')).toHaveLength(2);
});

test('the token is bound to the pod, for its audience', async () => {
  const { files } = (await bodyOf('web')).volumes.find(({ name }) => name === 'access');
  SECRETS.token = atob(files.find(({ path }) => path === 'token').data);
  expect(await logOf('web')).toContain(`file /access/token ${digest(SECRETS.token)}`);
  const { status } = await cluster.kube.create('/apis/authentication.k8s.io/v1/tokenreviews', {
    spec: { token: SECRETS.token, audiences: ['vault'] },
  });
  expect(status.user).toMatchObject({
    username: 'system:serviceaccount:default:robot',
    extra: { 'authentication.kubernetes.io/pod-uid': [(await cluster.pod('web')).metadata.uid] },
  });
});

test('changes arrive without a restart or a new token, and kubectl logs -f shows them', async () => {
  const [before] = (await cluster.pod('web')).status.containerStatuses;
  const following = kubectl('logs', '-f', 'web');
  following.catch(() => undefined);
  let seen = '';
  following.child.stdout.on('data', (text) => (seen += text));
  try {
    await eventually(() => expect(seen).toContain('hostname web'));
    await cluster.patch(
      { path: '/api/v1/namespaces/default/configmaps/settings' },
      { data: { color: 'blue' } },
    );
    await cluster.patch(
      { path: '/api/v1/namespaces/default/secrets/login' },
      { stringData: { password: SECRETS.rotated } },
    );
    await cluster.patch({ pod: 'web' }, { metadata: { labels: { tier: 'back' } } });
    await eventually(() => {
      expect(seen).toContain(`changed file /config/color ${digest('blue')}`);
      expect(seen).toContain(`changed file /secret/db/password ${digest(SECRETS.rotated)}`);
      expect(seen).toContain(`changed file /self/labels ${digest('tier="back"')}`);
    });
  } finally {
    following.child.kill();
  }
  expect(seen).not.toContain('changed file /access/token');
  expect((await cluster.pod('web')).status.containerStatuses).toEqual([before]);
});

test('a missing Secret holds only its own pod, which says why and starts once it exists', async () => {
  const containers = [container('app', {}, { envFrom: [{ secretRef: { name: 'late' } }] })];
  await cluster.create(pod('held', { ...ON_LENT_HOST, containers }), pod('free', ON_LENT_HOST));
  await runs('free');
  await eventually(async () =>
    expect((await cluster.pod('held')).status).toMatchObject({
      phase: 'Pending',
      containerStatuses: [{ state: { waiting: { message: 'the Secret default/late does not exist' } } }],
    }),
  );
  await cluster.create(object('Secret', 'late', { stringData: { KEY: SECRETS.late } }));
  await runs('held');
  expect(await logOf('held')).toContain(`env KEY ${digest(SECRETS.late)}`);
});

test('a caller without credentials gets no log', async () => {
  const { status } = await cluster.kube.get('/api/v1/nodes/attic');
  expect(status.addresses).toEqual([{ type: 'InternalIP', address: '127.0.0.1' }]);
  const url = `https://127.0.0.1:${status.daemonEndpoints.kubeletEndpoint.Port}/containerLogs/default/web/app`;
  const [response] = await once(get(url, { rejectUnauthorized: false }), 'response');
  expect(response.resume().statusCode).toBe(401);
});

test('no secret is in any output, event, or folder of Tender, NATS or the host', async () => {
  const files = ['tender', 'nats', 'attic']
    .flatMap((name) => readdirSync(cluster.servers.folder(name), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  // The host replaces its files as it goes, so one may be gone before it is read.
  const stored = await eventually(() => files.filter(existsSync).map((file) => readFileSync(file, 'latin1')));
  const events = JSON.stringify(await cluster.kube.get('/api/v1/events'));
  const everything = [tender.output, host.output, events, ...stored].join('\n');
  expect(stored.join()).toContain((await cluster.pod('web')).metadata.uid);
  const leaked = Object.entries(SECRETS).filter(([, secret]) =>
    [secret, btoa(secret)].some((form) => everything.includes(form)),
  );
  expect(leaked).toEqual([]);
});
