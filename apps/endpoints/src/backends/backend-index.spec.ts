import { annotationsOfTask, NAMES } from '@tender/contracts';
import { container, node, readyPod, serviceOf, stored } from '@tender/harness';
import { expect, test } from 'vitest';
import { backendIndexOf, storedService } from '../objects.fixture.js';
import { readService } from './service-record.js';

const WEB = { labels: { app: 'web' } };
const web = serviceOf('web', { selects: 'app=web' });
const lentNode = node('n1', { labels: { [NAMES.lent]: 'true' } });
const mapping = { container: 'app', protocol: 'TCP', containerPort: 8080, hostPort: 31000 };
const record = annotationsOfTask({ taskId: 'p.1', agent: 'agent', ports: [mapping] });
const withPort = (port) => ({
  containers: [container('app', {}, { ports: [{ containerPort: 8080, ...port }] })],
});

test.each([
  { name: 'is at its assigned port', at: '198.51.100.1:31000' },
  { name: 'is at the host port of its spec', pod: withPort({ hostPort: 31007 }), at: '198.51.100.1:31007' },
  { name: "is at its own port in the host's network", pod: { hostNetwork: true }, at: '198.51.100.1:8080' },
  { name: "is an ordinary pod on a cluster's node", nodes: [node('n1')], at: '10.213.0.2:8080' },
  { name: 'is left out without its Node', nodes: [] },
  {
    name: 'needs the same protocol',
    pod: withPort({ protocol: 'UDP' }),
    problem: /no container port 8080\/TCP/,
  },
  { name: 'needs a record', pod: { annotations: {} }, problem: /has no host port/ },
  {
    name: 'needs a port that others reach',
    pod: withPort({ hostIP: '127.0.0.1' }),
    problem: /another address/,
  },
  { name: 'needs a usable host', pod: { status: { hostIP: '127.0.0.1' } }, problem: /loopback/ },
  {
    name: "needs a host of the Service's family",
    pod: { status: { hostIP: '2001:db8::1' } },
    problem: /families/,
  },
  {
    name: "cannot use another pod's record",
    pod: { annotations: { ...record, [NAMES.taskAnnotation]: 'other.1' } },
    problem: /not believed/,
  },
])('a pod with a task record $name', ({ pod, nodes = [lentNode], at, problem }) => {
  const options = {
    ...WEB,
    ...withPort({}),
    annotations: record,
    status: { hostIP: '198.51.100.1' },
    ...pod,
  };
  const { backendIndex } = backendIndexOf({
    services: [web],
    nodes,
    pods: [readyPod('p', '10.213.0.2', options)],
  });
  const { sliceEndpoints, ports, problem: said } = backendIndex.get('default/web').backends.get('p');
  expect(sliceEndpoints.map(({ endpoint }) => `${endpoint.addresses[0]}:${ports[0].port}`)).toEqual(
    at ? [at] : [],
  );
  expect(said).toEqual(problem && expect.stringMatching(problem));
});

test.each([
  { name: 'a silent lent host takes no traffic', host: lentNode, ready: false },
  { name: "a cluster node's readiness is left to the pod's", host: node('n1'), ready: true },
])('$name', ({ host, ready }) => {
  const options = { ...WEB, hostNetwork: true, status: { hostIP: '198.51.100.1' } };
  const pods = [readyPod('p', '198.51.100.1', options)];
  const { backendIndex } = backendIndexOf({ services: [web], nodes: [host], pods });
  const whenNodeIs = (status) => {
    backendIndex.observeNode(stored({ ...host, status: { conditions: [{ type: 'Ready', status }] } }));
    return backendIndex.get('default/web').backends.get('p').sliceEndpoints[0].endpoint.conditions;
  };
  expect(whenNodeIs('False')).toMatchObject({ ready, serving: ready });
  expect(whenNodeIs('True')).toMatchObject({ ready: true, serving: true });
});

test('a change reaches only the Services that it affects', () => {
  const selectors = {
    web: 'app=web',
    both: 'app in (db,web)',
    db: 'app=db',
    rest: '!canary',
    none: 'app=web,x',
  };
  const services = Object.entries(selectors).map(([name, selects]) => serviceOf(name, { selects }));
  const { backendIndex, changed } = backendIndexOf({ services, nodes: [node('n1')] });
  const after = (change) => {
    change();
    return changed
      .splice(0)
      .map((key) => key.replace('default/', ''))
      .sort();
  };
  const observe = (labels, more?) => () =>
    backendIndex.observePod(stored(readyPod('p', '192.0.2.1', { labels }), more));
  const relabel = (labels) => () => backendIndex.observeNode(stored(node('n1', { labels })));
  expect(after(observe({ app: 'web' }))).toEqual(['both', 'rest', 'web']);
  expect(after(observe({ app: 'web', colour: 'red' }))).toEqual([]);
  expect(after(observe({ app: 'db' }))).toEqual(['db', 'web']);
  expect(after(observe({ app: 'db' }, { uid: 'q', namespace: 'elsewhere' }))).toEqual([]);
  expect(after(relabel({ rack: '1' }))).toEqual([]);
  expect(after(relabel({ 'topology.kubernetes.io/zone': 'a' }))).toEqual(['both', 'db', 'rest']);
  expect(after(() => backendIndex.forgetPod('p'))).toEqual(['both', 'db', 'rest']);
});

test('a namesake that a relist shows first outlives the removal of the old Service', () => {
  const { backendIndex } = backendIndexOf({ services: [web] });
  backendIndex.observeService(stored(storedService(web), { uid: 'new' }));
  backendIndex.forgetService('web');
  expect([backendIndex.get('default/web').service.uid, backendIndex.selecting]).toEqual(['new', 1]);
});

test('a namesake that a relist shows first outlives the removal of the old Node', () => {
  const pods = [readyPod('p', '192.0.2.1', WEB)];
  const { backendIndex } = backendIndexOf({ services: [web], nodes: [node('n1')], pods });
  backendIndex.observeNode(stored(node('n1'), { uid: 'new' }));
  const inSlicesWithout = (uid) => {
    backendIndex.forgetNode(uid);
    return backendIndex.get('default/web').backends.get('p').inSlices;
  };
  expect(['n1', 'new'].map(inSlicesWithout)).toEqual([true, false]);
});

test.each([
  ['', /it is empty/],
  ['{"app":"web"}', /is not like key/],
  ['app=web,', /is not like key/],
  ['a/b/c=web', /not a label key/],
  ['app in (a b)', /not a label value/],
  ['size>big', /not a whole number/],
  ['a,'.repeat(3000), /over 4096/],
])('the annotation %# is malformed', (selects, note) => {
  expect(readService(storedService(serviceOf('web', { selects })), false)).toMatchObject({
    servedBy: 'malformed',
    selector: undefined,
    warnings: [{ reason: 'InvalidSelector', note: expect.stringMatching(note) }],
  });
});

test.each([{ selector: WEB.labels }, { type: 'ExternalName' }])(
  'the annotation is ignored beside %j',
  (spec) => {
    expect(readService(storedService(serviceOf('web', { selects: 'app=db', ...spec })), false)).toMatchObject(
      {
        servedBy: undefined,
        warnings: [{ reason: 'SelectorIgnored' }],
      },
    );
  },
);
