// The endpoints service against a real API server. Pods are given their status by the tests, as a kubelet would,
// except on the simulated lent hosts.
import { NAMES } from '@tender/contracts';
import {
  checkEndpoints,
  container,
  endpointsOf,
  eventually,
  kubeconfigText,
  node,
  numbered,
  pod,
  readiness,
  readyPod,
  serviceEvents,
  serviceOf,
  servicePath,
  skipWithout,
  slicesOf,
  startControllers,
  stopControllers,
  TenderProcess,
  type Exchange,
  type TestCluster,
} from '@tender/harness';
import { startJaeger } from '@tender/sandbox';
import { expect, onTestFinished } from 'vitest';
import { test } from './fixtures.js';

const WEB = { labels: { app: 'web' } };
const BALANCED = { type: 'LoadBalancer', loadBalancerClass: NAMES.hostsLoadBalancerClass };
const REPLACING = { flags: ['--replace-controllers', '--lease-duration', '4s'] };
const TENDER = 'endpoints.scheduling.tender';

const publishes = (cluster: TestCluster, service: string, ...ready: string[]) =>
  eventually(() => checkEndpoints(cluster, service, ready));
const hasEvents = (cluster: TestCluster, service: string, ...patterns: RegExp[]) =>
  eventually(async () =>
    expect(await serviceEvents(cluster, service)).toEqual(patterns.map((one) => expect.stringMatching(one))),
  );
const hasNothing = (cluster: TestCluster, service: string) =>
  eventually(async () =>
    expect([await slicesOf(cluster, service), await endpointsOf(cluster, service)]).toEqual([[], undefined]),
  );
const hasHosts = (cluster: TestCluster, service: string, ...hosts: string[]) =>
  eventually(async () => {
    const { status } = await cluster.kube.get(servicePath(service).path);
    expect(status.loadBalancer.ingress ?? []).toEqual(hosts.map((ip) => ({ ip, ipMode: 'Proxy' })));
  });
const managersOf = async (cluster: TestCluster, service: string) =>
  (await slicesOf(cluster, service))
    .map(({ metadata }) => metadata.labels['endpointslice.kubernetes.io/managed-by'])
    .sort();
const select = (cluster: TestCluster, service: string, text: string | null) =>
  cluster.patch(servicePath(service), { metadata: { annotations: { [NAMES.selectorAnnotation]: text } } });
const idle = (cluster: TestCluster) =>
  eventually(async () => expect(await cluster.metric('tender_endpoints_queued')).toBe(0));
const writeOf =
  (resource: string) =>
  ({ method, url }: Exchange) =>
    method !== 'GET' && url.pathname.split('/').includes(resource);

test('by default it serves what opted in, beside the stock controllers, and writes only changes', async ({
  cluster,
}) => {
  onTestFinished(() => stopControllers(cluster));
  const [{ proxy, kubeconfig }] = await Promise.all([
    cluster.startProxy(),
    startControllers(
      cluster,
      'endpoints-controller',
      'endpointslice-controller',
      'endpointslice-mirroring-controller',
    ),
  ]);
  const byHand = (name: string) => ({
    apiVersion: 'v1',
    kind: 'Endpoints',
    metadata: { name },
    subsets: [{ addresses: [{ ip: '192.0.2.99' }], ports: [{ port: 99 }] }],
  });
  await cluster.create(
    node('n1'),
    readyPod('a', '192.0.2.1', WEB),
    serviceOf('plain', { selector: WEB.labels }),
  );
  await cluster.run('endpoints', { kubeconfig }).ready();
  expect(proxy.exchanges.filter(({ url }) => /\/(pods|nodes)$/.test(url.pathname))).toEqual([]);

  await cluster.create(
    readyPod('b', '192.0.2.2', { ...WEB, status: readiness(false) }),
    serviceOf('web', { selects: 'app in (web, www), !canary' }),
    byHand('taken'),
    serviceOf('taken', { selects: 'app=web' }),
  );
  await publishes(cluster, 'web', '192.0.2.1:8080');
  await publishes(cluster, 'plain', '192.0.2.1:8080');
  await hasEvents(cluster, 'taken', /^EndpointsNotOwned/);
  expect((await endpointsOf(cluster, 'taken')).subsets).toMatchObject(byHand('taken').subsets);

  // An address that the API server would refuse, and an edit that changes no endpoint, cost no write.
  await idle(cluster);
  const writesToWeb = () =>
    proxy.exchanges.filter(
      ({ url, body }) => url.pathname.includes('/default/endpoint') && body.includes('"name":"web"'),
    ).length;
  const before = writesToWeb();
  await cluster.patch({ pod: 'a' }, { metadata: { labels: { colour: 'red' } } });
  await cluster.create(readyPod('loop', '127.0.0.1', { labels: { app: 'www' } }));
  await hasEvents(cluster, 'web', /^PodNotPublished: Pod loop is not published: its address is a loopback/);
  await cluster.patchStatus({ pod: 'b' }, readiness(true));
  await publishes(cluster, 'web', '192.0.2.1:8080', '192.0.2.2:8080');
  expect(writesToWeb() - before).toBe(2);

  // The mirroring controller has been at work, but not on Tender's Endpoints.
  await eventually(async () =>
    expect(await managersOf(cluster, 'taken')).toEqual([TENDER, 'endpointslicemirroring-controller.k8s.io']),
  );
  expect(await managersOf(cluster, 'web')).toEqual([TENDER]);
  expect(await managersOf(cluster, 'plain')).toEqual(['endpointslice-controller.k8s.io']);

  const published = [await slicesOf(cluster, 'web'), await endpointsOf(cluster, 'web')];
  await select(cluster, 'web', 'app=(');
  await hasEvents(cluster, 'web', /^InvalidSelector: .*"app=\(" is not like/, /^PodNotPublished/);
  await idle(cluster);
  expect([await slicesOf(cluster, 'web'), await endpointsOf(cluster, 'web')]).toEqual(published);
  await select(cluster, 'web', null);
  await hasNothing(cluster, 'web');

  // With a selector of its own, a Service passes to the stock controllers.
  await select(cluster, 'web', 'colour=red');
  await publishes(cluster, 'web', '192.0.2.1:8080');
  await cluster.patch(servicePath('web'), { spec: { selector: WEB.labels } });
  await publishes(cluster, 'web', '192.0.2.1:8080', '192.0.2.2:8080');
  expect(await managersOf(cluster, 'web')).toEqual(['endpointslice-controller.k8s.io']);
  await cluster.delete(servicePath('taken'));
  await eventually(async () => expect(await cluster.metric('tender_endpoints_pods')).toBe(0));
});

test("it takes over the stock controllers' objects, and warns without a fight while they run", async ({
  cluster,
}) => {
  onTestFinished(() => stopControllers(cluster));
  const stock = () => startControllers(cluster, 'endpoints-controller', 'endpointslice-controller');
  await stock();
  await cluster.create(node('n1'), readyPod('a', '192.0.2.1', WEB));
  await cluster.create(...['web', 'gone'].map((name) => serviceOf(name, { selector: WEB.labels })));
  for (const name of ['web', 'gone']) await publishes(cluster, name, '192.0.2.1:8080');
  await stopControllers(cluster);
  const [{ metadata }] = await slicesOf(cluster, 'web');
  await cluster.delete(servicePath('gone'));
  await cluster.create(readyPod('b', '192.0.2.2', WEB));

  const tender = await cluster.run('endpoints', REPLACING).ready();
  await publishes(cluster, 'web', '192.0.2.1:8080', '192.0.2.2:8080');
  await hasNothing(cluster, 'gone');
  expect(await slicesOf(cluster, 'web')).toMatchObject([{ metadata: { uid: metadata.uid } }]);
  expect(await managersOf(cluster, 'web')).toEqual([TENDER]);
  expect(await cluster.metric('tender_endpoints_stock_writes_total')).toBeUndefined();

  const writes = await cluster.metric('tender_endpoints_writes_total', { resource: 'endpointslices' });
  await stock();
  await tender.says(/a stock controller is writing/);
  await cluster.patchStatus({ pod: 'b' }, readiness(false));
  await eventually(async () => {
    const slices = await slicesOf(cluster, 'web');
    expect(
      slices.map(({ endpoints }) => endpoints.filter(({ conditions }) => conditions.ready).length),
    ).toEqual([1, 1]);
  });
  await idle(cluster);
  expect(await cluster.metric('tender_endpoints_stock_writes_total')).toBeGreaterThan(0);
  expect(await cluster.metric('tender_endpoints_writes_total', { resource: 'endpointslices' })).toBe(
    writes + 1,
  );
});

test('a standby finishes the work of a killed leader, and cleans up after what changed meanwhile', async ({
  cluster,
}) => {
  const { proxy, kubeconfig } = await cluster.startProxy();
  const leader = cluster.run('endpoints', { ...REPLACING, kubeconfig });
  const addresses = numbered('198.18.0.', 130);
  await cluster.create(node('n1'), readyPod('db', '192.0.2.1', { labels: { app: 'db' } }));
  await Promise.all(addresses.map((ip, index) => cluster.create(readyPod(`p${index}`, ip, WEB))));
  const others = ['deleted', 'recreated', 'unselected', 'unannotated'];
  for (const name of others)
    await cluster.create(
      serviceOf(name, name === 'unannotated' ? { selects: 'app=db' } : { selector: { app: 'db' } }),
    );
  await leader.ready();
  for (const name of others) await publishes(cluster, name, '192.0.2.1:8080');
  const standby = await cluster.run('endpoints', REPLACING).ready();

  // One of the two slices is written, and the other is on its way when the leader dies.
  const held = proxy.inject(writeOf('endpointslices'), { kind: 'hold' }, 1);
  await cluster.create(serviceOf('web', { selector: WEB.labels }));
  await eventually(async () => expect(await slicesOf(cluster, 'web')).toHaveLength(1));
  await leader.stop('SIGKILL');
  expect(await endpointsOf(cluster, 'web')).toBeUndefined();
  await cluster.delete(servicePath('deleted'));
  await cluster.delete(servicePath('recreated'));
  await cluster.create(serviceOf('recreated', { selector: { app: 'db' }, ports: [{ port: 81 }] }));
  await cluster.patch(servicePath('unselected'), { spec: { selector: null } });
  await select(cluster, 'unannotated', null);

  const all = addresses.map((ip) => `${ip}:8080`);
  await publishes(cluster, 'web', ...all);
  await publishes(cluster, 'recreated', '192.0.2.1:81');
  for (const name of ['deleted', 'unselected', 'unannotated']) await hasNothing(cluster, name);
  // The dead leader's write lands late, and doubles some addresses until it is noticed.
  held.lift();
  await eventually(() => expect(held.caught[0].status).toBe(201));
  await publishes(cluster, 'web', ...all);
  const sizes = (await slicesOf(cluster, 'web')).map(({ endpoints }) => endpoints.length);
  expect(sizes.sort()).toEqual([100, 30]);
  expect(await standby.metric('tender_service_active')).toBe(1);
});

test("a load balancer's status outlasts errors, and never brings a Service back", async ({
  cluster,
  skip,
}) => {
  await skipWithout(skip, 'jaeger-all-in-one');
  const [{ proxy, kubeconfig }, jaeger] = await Promise.all([
    cluster.startProxy(),
    startJaeger(cluster.servers),
  ]);
  onTestFinished(() => cluster.servers.stop('jaeger-all-in-one', 'SIGKILL'));
  const variables = { OTEL_EXPORTER_ZIPKIN_ENDPOINT: jaeger.zipkinUrl, OTEL_BSP_SCHEDULE_DELAY: '100' };
  await cluster.run('endpoints', { kubeconfig, variables }).ready();
  const failures = ['status', 'endpoints'].map((what) =>
    proxy.inject(writeOf(what), { kind: 'answer', status: 500 }, 2),
  );
  const lost = proxy.inject(writeOf('endpointslices'), { kind: 'drop-reply' }, 1);
  await cluster.create(
    node('n1'),
    readyPod('a', '192.0.2.1', { ...WEB, status: { hostIP: '198.51.100.1' } }),
    readyPod('b', '192.0.2.2', { ...WEB, status: { hostIP: '198.51.100.2' } }),
    serviceOf('web', { ...BALANCED, selects: 'app=web' }),
    serviceOf('plain', { ...BALANCED, selector: WEB.labels }),
  );
  for (const name of ['web', 'plain']) await hasHosts(cluster, name, '198.51.100.1', '198.51.100.2');
  await publishes(cluster, 'web', '192.0.2.1:8080', '192.0.2.2:8080');
  expect([...failures, lost].map(({ caught }) => caught.length)).toEqual([2, 2, 1]);
  await hasNothing(cluster, 'plain');

  const held = proxy.inject(writeOf('status'), { kind: 'hold' });
  await cluster.patchStatus({ pod: 'b' }, readiness(false));
  await eventually(() => expect(held.caught).toHaveLength(2));
  await cluster.delete(servicePath('web'));
  held.lift();
  await hasHosts(cluster, 'plain', '198.51.100.1');
  await hasNothing(cluster, 'web');
  await idle(cluster);
  await expect(cluster.kube.get(servicePath('web').path)).rejects.toMatchObject({ code: 404 });

  expect(
    await cluster.metric('tender_endpoints_writes_total', { resource: 'endpoints', outcome: 'failed' }),
  ).toBe(2);
  expect(await cluster.metric('tender_endpoints_publish_seconds_count')).toBeGreaterThan(2);
  await eventually(async () => {
    const { data } = await (
      await fetch(`${jaeger.uiUrl}/api/traces?service=tender-endpoints&limit=100`)
    ).json();
    const names = data.flatMap(({ spans }) => spans.map(({ operationName }) => operationName));
    expect(new Set(names)).toEqual(
      new Set(['publish endpointslices', 'publish endpoints', 'publish status']),
    );
  });
});

test('one Service spans the cluster and lent hosts, as far as they can be believed', async ({ cluster }) => {
  const invite = { addresses: ['198.51.100.0/24'] };
  const [tender, desk, stray] = await Promise.all([
    cluster.up().ready(),
    cluster.lend('desk', { invite, flags: ['--address', '198.51.100.7'] }),
    cluster.lend('stray', { flags: ['--address', '203.0.113.7'] }),
  ]);
  const lent = (name: string, host: string, port: object, assign = true) =>
    pod(name, {
      ...WEB,
      annotations: assign ? { [NAMES.hostPortsAnnotation]: 'assign' } : {},
      tolerations: [{ key: NAMES.lent, operator: 'Exists' }],
      nodeSelector: { 'kubernetes.io/hostname': host },
      containers: [container('app', {}, { ports: [{ name: 'http', containerPort: 8080, ...port }] })],
    });
  await cluster.create(
    node('n1'),
    readyPod('inside', '192.0.2.1', {
      ...WEB,
      containers: [container('app', {}, { ports: [{ name: 'http', containerPort: 3000 }] })],
    }),
    lent('assigned', 'desk', {}),
    lent('fixed', 'desk', { hostPort: 31500 }, false),
    lent('unmapped', 'desk', {}, false),
    lent('astray', 'stray', {}),
    serviceOf('web', { ...BALANCED, selects: 'app=web', ports: [{ port: 80, targetPort: 'http' }] }),
  );
  await publishes(cluster, 'web', '192.0.2.1:3000', '198.51.100.7:31000', '198.51.100.7:31500');
  await hasHosts(cluster, 'web', '198.51.100.7');
  const told = [
    /Pod astray is not published: its host has no address that its invitation allows/,
    /Pod unmapped is not published: .*host-ports=assign/,
  ];
  await hasEvents(cluster, 'web', ...told);
  const why = 'not published: no range was allowed with tender invite --address';
  await stray.says(new RegExp(`the relay says: .*${why}`));
  for (const args of [
    ['why', 'astray'],
    ['describe', 'offer', 'stray'],
  ])
    await new TenderProcess([...args, '--data-dir', cluster.servers.folder('tender')]).says(new RegExp(why));

  // An edit of the record moves no traffic, whether it is seen as it happens or only after a restart.
  const ports = JSON.stringify([{ container: 'app', protocol: 'TCP', containerPort: 8080, hostPort: 31999 }]);
  for (const name of ['assigned', 'fixed', 'unmapped']) {
    await cluster.patch({ pod: name }, { metadata: { annotations: { [NAMES.portsAnnotation]: ports } } });
    await cluster.patch({ pod: name }, { metadata: { managedFields: [{}] } });
  }
  await cluster.delete({ pod: 'inside' });
  await publishes(cluster, 'web', '198.51.100.7:31000', '198.51.100.7:31500');
  await tender.stop('SIGKILL');
  await cluster.up().ready();
  // The new leader has written the slices once this pod is in them.
  await cluster.create(
    readyPod('later', '192.0.2.2', {
      ...WEB,
      containers: [container('app', {}, { ports: [{ name: 'http', containerPort: 3000 }] })],
    }),
  );
  await publishes(cluster, 'web', '192.0.2.2:3000', '198.51.100.7:31000', '198.51.100.7:31500');
  await cluster.delete({ pod: 'later' });

  // A host takes no traffic while it is silent, long before its pods are given up.
  desk.signal('SIGSTOP');
  await publishes(cluster, 'web');
  await hasHosts(cluster, 'web');
  desk.signal('SIGCONT');
  await publishes(cluster, 'web', '198.51.100.7:31000', '198.51.100.7:31500');

  // Nor at an address that a new invitation refuses.
  await desk.stop('SIGKILL');
  await cluster.lend('desk', {
    invite: { addresses: ['192.0.2.0/24'] },
    flags: ['--address', '198.51.100.7'],
  });
  await eventually(async () => {
    const { phase, hostIP, hostIPs } = (await cluster.pod('fixed')).status;
    expect([phase, hostIP, hostIPs]).toEqual(['Running', undefined, undefined]);
  });
  await publishes(cluster, 'web');
});

test('a missing permission is named: a Lease ends the process, and a list keeps it unready', async ({
  cluster,
}) => {
  const rbac = 'rbac.authorization.k8s.io';
  const rule = (group: string, resources: string, verbs: string, resourceNames?: string[]) => ({
    apiGroups: [group],
    resources: resources.split(' '),
    verbs: verbs.split(' '),
    resourceNames,
  });
  const leases = (verbs: string, ...services: string[]) =>
    rule(
      'coordination.k8s.io',
      'leases',
      verbs,
      services.map((service) => `tender-${service}`),
    );
  const grant = async (name: string, ...rules: object[]) => {
    await cluster.kube.create(`/apis/${rbac}/v1/clusterroles`, { metadata: { name }, rules });
    await cluster.kube.create(`/apis/${rbac}/v1/clusterrolebindings`, {
      metadata: { name },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', namespace: 'default', name: 'tender' }],
    });
  };
  const accounts = '/api/v1/namespaces/default/serviceaccounts';
  await cluster.kube.create(accounts, { metadata: { name: 'tender' } });
  const { token } = (await cluster.kube.create(`${accounts}/tender/token`, { spec: {} })).status;
  await grant(
    'scheduling',
    rule('', 'pods nodes namespaces services replicationcontrollers configmaps', 'list watch'),
    rule('', 'persistentvolumes persistentvolumeclaims', 'list watch get patch'),
    rule('', 'pods nodes', 'get'),
    rule('', 'pods/status', 'patch'),
    rule('', 'pods/binding', 'create'),
    rule('apps', 'replicasets statefulsets', 'list watch'),
    rule('policy', 'poddisruptionbudgets', 'list watch'),
    rule(
      'storage.k8s.io',
      'storageclasses csidrivers csinodes csistoragecapacities volumeattachments',
      'list watch',
    ),
    rule('events.k8s.io', 'events', 'create'),
    leases('create'),
    leases('get update', 'queue', 'offers', 'relay', 'namespaces'),
  );
  await cluster.create(
    node('n1'),
    pod('new'),
    readyPod('a', '192.0.2.1', WEB),
    serviceOf('web', { selects: 'app=web' }),
  );
  const kubeconfig = cluster.writeFile(
    'account.kubeconfig',
    kubeconfigText({ ...cluster.controlPlane, token }),
  );
  const refused = cluster.up({ kubeconfig });
  expect(await refused.exited()).toBe(1);
  expect(refused.output).toMatch(/Lease kube-system\/tender-endpoints: .*cannot get resource "leases"/);

  await grant('leading', leases('get update', 'endpoints'));
  const tender = cluster.up({ kubeconfig });
  await tender.says(/cannot list resource ..endpointslices/);
  await eventually(async () => expect((await cluster.pod('new')).spec.nodeName).toBe('n1'));
  expect(await tender.probe('/readyz')).toMatchObject({
    status: 503,
    text: expect.stringContaining('endpoints: recovering'),
  });

  await grant(
    'publishing',
    rule('', 'endpoints', 'get list watch create update delete'),
    rule('discovery.k8s.io', 'endpointslices', 'list watch create update delete'),
  );
  await tender.ready();
  await publishes(cluster, 'web', '192.0.2.1:8080');
});
