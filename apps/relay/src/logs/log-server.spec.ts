// The real API server and kubectl in front of the log server, and a scripted host behind it.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { LOG_CHUNK } from '@tender/contracts';
import { eventually, node, pod, TestCluster } from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { readSettings } from '@tender/service';
import { pino } from 'pino';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LOG_SETTINGS, LogStreams, serveLogs } from './index.js';

const leadership = new AbortController();
let cluster: TestCluster;
let port: number;

/** Its host answers with the options that it was given, and has no log of a previous container. */
async function serve(flags = {}) {
  const web = await cluster.pod('web');
  let deliver;
  return serveLogs({
    kube: cluster.kube,
    log: pino({ enabled: false }),
    signal: leadership.signal,
    settings: readSettings(LOG_SETTINGS, flags, {}),
    find: (_namespace, name) => (name === 'web' ? { node: 'attic', taskId: 'u.1', pod: web } : undefined),
    streams: new LogStreams({
      subscribe: (topic, handle) => topic === LOG_CHUNK && (deliver = handle),
      publish(host, _topic, { stream, options }) {
        const reply = options.previous
          ? { error: 'it has not restarted' }
          : { data: btoa(JSON.stringify(options)) };
        setImmediate(deliver, host, { stream, index: 0, data: '', last: true, ...reply });
      },
    }),
  });
}

async function kubectl(...args: string[]): Promise<string> {
  const programs = await findPrograms(['kubectl']);
  const flags = [
    '--kubeconfig',
    cluster.controlPlane.kubeconfig,
    '--cache-dir',
    cluster.servers.folder('kubectl'),
  ];
  return new Promise((resolve) =>
    execFile(programs.kubectl, [...flags, ...args], (_, out, err) => resolve(out + err)),
  );
}

async function ask(path: string, { token, ...options } = {}): Promise<string> {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const request = get({ host: '127.0.0.1', port, path, headers, rejectUnauthorized: false, ...options });
  const [response] = await once(request, 'response');
  return `${response.statusCode} ${await text(response)}`;
}

const WEB = '/containerLogs/default/web/app';

beforeAll(async () => {
  cluster = await TestCluster.start();
  await cluster.create(node('attic'), pod('web', { nodeName: 'attic' }));
  const served = await serve();
  port = served.port;
  await cluster.patchStatus(
    { node: 'attic' },
    {
      addresses: [{ type: 'InternalIP', address: served.address }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  );
});
afterAll(async () => {
  leadership.abort();
  await cluster?.stop();
});

test('kubectl logs reaches a loopback Node, with every option and the errors of the host', async () => {
  const flags = ['-f', '--timestamps', '--tail=0', '--limit-bytes=900', '--since-time=2030-01-02T03:04:05Z'];
  expect(await eventually(async () => JSON.parse(await kubectl('logs', 'web', ...flags)))).toEqual({
    container: 'app',
    follow: true,
    timestamps: true,
    tailLines: 0,
    limitBytes: 900,
    sinceTime: '2030-01-02T03:04:05Z',
  });
  expect(await kubectl('logs', 'web', '--previous')).toContain('it has not restarted');
});

test('kubectl is told that exec, attach and port-forward are not supported', async () => {
  await cluster.patchStatus({ pod: 'web' }, { phase: 'Running' });
  expect(await kubectl('exec', 'web', '--', 'true')).toContain('exec is not supported on lent hosts');
  expect(await kubectl('attach', 'web')).toContain('attach is not supported on lent hosts');
  expect(await kubectl('port-forward', 'web', ':80')).toContain(
    'port-forward is not supported on lent hosts',
  );
});

test('a caller needs a valid token or a certificate from the client CA', async () => {
  const names = [
    { name: 'commonName', value: 'stranger' },
    { name: 'organizationName', value: 'system:masters' },
  ];
  const extensions = [{ name: 'extKeyUsage', clientAuth: true }];
  const { cert, private: key } = await generate(names, { keyType: 'ec', algorithm: 'sha256', extensions });
  for (const caller of [{}, { token: 'wrong' }, { cert, key }]) {
    // The second request resumes the TLS session of the first.
    for (let times = 0; times < 2; times++) expect(await ask(WEB, caller)).toBe('401 Unauthorized');
  }
  const trusting = await serve({ logsClientCa: cluster.writeFile('ca.crt', cert) });
  expect(await ask(WEB, { cert, key, port: trusting.port })).toMatch(/^200/);
});

test("a caller needs nodes/proxy of the pod's Node, and learns nothing without it", async () => {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'reader' } };
  await cluster.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'reader' } });
  const { status } = await cluster.kube.create('/api/v1/namespaces/default/serviceaccounts/reader/token', {});
  const caller = { token: status.token };
  const refusal = await ask(WEB, caller);
  expect(refusal).toMatch(/^403/);
  await cluster.create(
    {
      ...rbac,
      kind: 'ClusterRole',
      rules: [{ apiGroups: [''], resources: ['nodes/proxy'], resourceNames: ['attic'], verbs: ['get'] }],
    },
    {
      ...rbac,
      kind: 'ClusterRoleBinding',
      roleRef: { kind: 'ClusterRole', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', namespace: 'default', name: 'reader' }],
    },
  );
  await eventually(async () => expect(await ask(WEB, caller)).toMatch(/^200/));
  expect(await ask('/containerLogs/default/other/app', caller)).toBe(refusal);
});

test.each([
  [`${WEB}?tailLines=-1`, '400 tailLines is not valid'],
  [`${WEB}?sinceSeconds=1&sinceTime=2030-01-02T03:04:05Z`, '400 at most one of'],
  [`${WEB}?stream=Stderr`, '400 a lent host cannot separate'],
  [`${WEB}2`, '400 the pod default/web has no container app2'],
  ['/containerLogs/default/other/app', '400 the pod default/other is not on a lent host'],
  ['/metrics', '404 a lent host serves only'],
])('%s is refused', async (path, refusal) => {
  expect(await ask(path, { token: cluster.controlPlane.token })).toContain(refusal);
});

test('settings that cannot work are named', async () => {
  const junk = cluster.writeFile('junk', 'junk');
  await expect(serve({ logsAdvertise: '0.0.0.0' })).rejects.toThrow('--logs-advertise must name');
  await expect(serve({ logsTlsCert: junk })).rejects.toThrow('need each other');
  await expect(serve({ logsTlsCert: junk, logsTlsKey: junk })).rejects.toThrow('cannot be used');
  await expect(serve({ logsClientCa: junk })).rejects.toThrow('--logs-client-ca does not hold');
  await expect(serve({ logsPort: String(port) })).rejects.toThrow('EADDRINUSE');
});
