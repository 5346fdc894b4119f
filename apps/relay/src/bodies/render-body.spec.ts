import { MAX_BODY_BYTES, PodBody } from '@tender/contracts';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromBase64, toBase64 } from './inputs.js';
import { referencesOf } from './references.js';
import { renderBody } from './render-body.js';

const encoded = (texts = {}) => new Map(Object.entries(texts).map(([key, text]) => [key, toBase64(text)]));

/** `objects` are by name. Reading what `referencesOf` does not announce is a failure. */
function render({ container = {}, spec = {}, metadata = {}, objects = {}, ports = [], server, previous }) {
  const pod = {
    metadata: { uid: 'u1', namespace: 'shop', name: 'web', labels: {}, annotations: {}, ...metadata },
    spec: { nodeName: 'attic', containers: [{ name: 'app', image: 'app', ...container }], ...spec },
    ports,
    hostIP: '192.0.2.7',
    lent: { cpu: 2500, memory: 2 ** 30 },
  };
  const lookup = {
    object(reference) {
      expect(referencesOf(pod)).toContainEqual(reference);
      const found = objects[reference.name];
      return found && { type: found.type, data: encoded(found.data), binaryData: encoded(found.binaryData) };
    },
    token(reference) {
      expect(referencesOf(pod)).toContainEqual(reference);
      return `${objects.token ?? 'token'} of ${reference.serviceAccount} for ${reference.audience}`;
    },
  };
  const { body, problems } = renderBody(pod, lookup, new URL(server ?? 'https://api.example:6443'), previous);
  return {
    body: body && PodBody.parse(JSON.parse(JSON.stringify(body))),
    problems: problems.map(({ message }) => message),
  };
}

/** The kubelet's expansion, a character at a time. */
function expand(text: string, known: Map<string, string>): string {
  let result = '';
  for (let at = 0; at < text.length; at++) {
    const end = text[at + 1] === '(' ? text.indexOf(')', at) : -1;
    if (text[at] !== '$') result += text[at];
    else if (text[at + 1] === '$') result += text[++at];
    else if (end < 0) result += '$';
    else {
      result += known.get(text.slice(at + 2, end)) ?? text.slice(at, end + 1);
      at = end;
    }
  }
  return result;
}

/** What the first container sees once the host's kubelet has had its turn. */
function seen({ body }) {
  const known = new Map();
  for (const { name, value = '', valueFrom } of body.spec.containers[0].env)
    known.set(name, valueFrom ?? expand(value, known));
  return Object.fromEntries(known);
}

const filesOf = ({ body }) =>
  Object.fromEntries(
    body.volumes.flatMap(({ name, files }) =>
      files.map(({ path, mode, data }) => [`${name}/${path}`, `${mode.toString(8)} ${fromBase64(data)}`]),
    ),
  );

const field = (name, fieldPath) => ({ name, valueFrom: { fieldRef: { fieldPath } } });
const secretKey = (name, secret, key, optional?) => ({
  name,
  valueFrom: { secretKeyRef: { name: secret, key, optional } },
});

test('later variables replace and build on earlier ones, and optional ones may be absent', () => {
  const variables = seen(
    render({
      objects: { a: { data: { X: 'a', Y: 'a' }, binaryData: { BIN: 'x' } }, b: { data: { Y: 'b' } } },
      container: {
        envFrom: [
          { configMapRef: { name: 'a' } },
          { secretRef: { name: 'b' } },
          { prefix: 'P_', configMapRef: { name: 'a' } },
          { secretRef: { name: 'none', optional: true } },
        ],
        env: [
          { name: 'X', value: '$(X)+$(Y) $(LATER) $$(Y) $(KUBERNETES_SERVICE_PORT)' },
          { name: 'LATER', valueFrom: { configMapKeyRef: { name: 'a', key: 'X' } } },
          secretKey('Y', 'b', 'constructor', true),
          secretKey('ABSENT', 'none', 'key', true),
          { name: 'KUBERNETES_SERVICE_HOST', value: 'own' },
        ],
      },
    }),
  );
  expect(variables).toMatchObject({ X: 'a+b $(LATER) $(Y) 6443', Y: 'b', P_X: 'a', LATER: 'a' });
  expect(variables.KUBERNETES_SERVICE_HOST).toBe('own');
  expect(Object.keys(variables).filter((name) => /ABSENT|BIN/.test(name))).toEqual([]);
});

const dollarText = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A', '$(A)', '$(S)', '$&', 'é') });

test('any secret reaches the container as it is, also inside another variable', async () => {
  await fc.assert(
    fc.property(dollarText, (text) => {
      const env = [{ name: 'A', value: 'a' }, secretKey('S', 's', 'WHOLE'), { name: 'URL', value: '<$(S)>' }];
      const container = { env, envFrom: [{ secretRef: { name: 's' } }] };
      const variables = seen(render({ container, objects: { s: { data: { WHOLE: text } } } }));
      expect(variables).toMatchObject({ S: text, WHOLE: text, URL: `<${text}>` });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a probe's command comes out as on any node, without the secret", async () => {
  const env = [{ name: 'A', value: 'a$$' }, secretKey('S', 's', 'k')];
  const textsOf = (variables) => new Map(variables.map(({ name, value = '' }) => [name, value]));
  await fc.assert(
    fc.property(dollarText, (word) => {
      const container = { env, readinessProbe: { exec: { command: [word] } } };
      const [sent] = render({ container, objects: { s: { data: { k: 'hidden' } } } }).body.spec.containers;
      expect(expand(sent.readinessProbe.exec.command[0], textsOf(sent.env))).toBe(expand(word, textsOf(env)));
    }),
    { seed: 1, numRuns: 1500, examples: [['$($$']] },
  );
});

test('a pod sees its own fields, and its address is left to the host', () => {
  const env = [
    ...['metadata.name', 'metadata.uid', 'spec.nodeName', 'spec.serviceAccountName', 'status.hostIP'].map(
      (path) => field(path, path),
    ),
    field('tier', "metadata.labels['tier']"),
    field('absent', "metadata.annotations['toString']"),
    field('ip', 'status.podIP'),
  ];
  const input = { container: { env }, metadata: { labels: { tier: 'front' } } };
  expect(seen(render({ ...input, spec: { serviceAccountName: 'robot' } }))).toMatchObject({
    'metadata.name': 'web',
    'metadata.uid': 'u1',
    'spec.nodeName': 'attic',
    'spec.serviceAccountName': 'robot',
    'status.hostIP': '192.0.2.7',
    tier: 'front',
    absent: '',
    ip: { fieldRef: { fieldPath: 'status.podIP' } },
  });
  expect(seen(render({ ...input, spec: { hostNetwork: true } })).ip).toBe('192.0.2.7');
});

test.each([
  { resource: 'requests.cpu', divisor: '1m', resources: { requests: { cpu: '0.25' } }, value: '250' },
  { resource: 'requests.cpu', divisor: '0', resources: { requests: { cpu: '250m' } }, value: '1' },
  { resource: 'requests.memory', value: '0' },
  { resource: 'limits.memory', divisor: '1Mi', resources: { limits: { memory: '100M' } }, value: '96' },
  { resource: 'limits.memory', spec: { resources: { limits: { memory: '1Ki' } } }, value: '1024' },
  { resource: 'limits.cpu', value: '3' },
])('$resource reads $value', ({ resource, divisor, resources, spec, value }) => {
  const env = [{ name: 'R', valueFrom: { resourceFieldRef: { resource, divisor } } }];
  expect(seen(render({ container: { env, resources }, spec })).R).toBe(value);
});

test('an IPv6 API server is bracketed only in links', () => {
  expect(seen(render({ server: 'https://[2001:db8::1]' }))).toMatchObject({
    KUBERNETES_SERVICE_HOST: '2001:db8::1',
    KUBERNETES_SERVICE_PORT: '443',
    KUBERNETES_PORT: 'tcp://[2001:db8::1]:443',
  });
});

test('volumes have their items, modes and formats', () => {
  const items = [
    { key: 'a', path: './deep//a', mode: 0o755 },
    { key: 'absent', path: 'absent' },
  ];
  const sources = [
    { serviceAccountToken: { path: 'token', audience: 'vault' } },
    { configMap: { name: 'map', items: [{ key: 'bin', path: 'b' }] } },
    { secret: { name: 'none', optional: true } },
  ];
  const downward = [
    { path: 'notes', fieldRef: { fieldPath: 'metadata.annotations' } },
    { path: 'cpu', resourceFieldRef: { containerName: 'app', resource: 'limits.cpu', divisor: '1m' } },
  ];
  const volumes = [
    { name: 'all', configMap: { name: 'map' } },
    { name: 'some', secret: { secretName: 'secret', items, optional: true, defaultMode: 0o400 } },
    { name: 'mixed', projected: { sources, defaultMode: 0o440 } },
    { name: 'self', downwardAPI: { items: downward } },
    { name: 'scratch', emptyDir: {} },
  ];
  const rendered = render({
    spec: { volumes },
    metadata: { annotations: { z: 'é "q"\n\x01\u00a0\\', a: '1' } },
    objects: { map: { data: { a: '1' }, binaryData: { bin: '2' } }, secret: { data: { a: '3', b: '4' } } },
  });
  expect(filesOf(rendered)).toEqual({
    'all/a': '644 1',
    'all/bin': '644 2',
    'some/deep/a': '755 3',
    'mixed/token': '440 token of default for vault',
    'mixed/b': '440 2',
    'self/notes': '644 a="1"\nz="é \\"q\\"\\n\\x01\\u00a0\\\\"',
    'self/cpu': '644 2500',
  });
  expect(rendered.body.spec.volumes).toEqual([
    ...volumes.slice(0, 4).map(({ name }) => ({ name })),
    volumes[4],
  ]);
});

test('pull secrets of both formats are decoded, and others are passed over', () => {
  const auths = { 'a.example': { auth: toBase64('ann:pass:word') } };
  const old = { 'b.example': { username: 'bo', password: 'p' } };
  const { body } = render({
    spec: { imagePullSecrets: ['none', 'new', 'plain', 'old', undefined].map((name) => ({ name })) },
    objects: {
      new: {
        type: 'kubernetes.io/dockerconfigjson',
        data: { '.dockerconfigjson': JSON.stringify({ auths }) },
      },
      old: { type: 'kubernetes.io/dockercfg', data: { '.dockercfg': JSON.stringify(old) } },
      plain: { type: 'Opaque' },
    },
  });
  expect(body.registries).toEqual([{ 'a.example': { username: 'ann', password: 'pass:word' } }, old]);
});

test('the spec refers to nothing, and has a valid hostname and its host ports', () => {
  const mapping = (containerPort, hostPort) => ({
    container: 'app',
    protocol: 'TCP',
    containerPort,
    hostPort,
  });
  const { spec } = render({
    metadata: { name: `a.${'b'.repeat(60)}.c` },
    spec: {
      serviceAccountName: 's',
      serviceAccount: 's',
      imagePullSecrets: [],
      ephemeralContainers: [],
      priority: 1,
    },
    container: {
      envFrom: [],
      ports: [
        { containerPort: 80 },
        { containerPort: 80, hostPort: 31000 },
        { containerPort: 80, protocol: 'UDP' },
      ],
    },
    ports: [mapping(80, 31000), mapping(80, 31001)],
  }).body;
  expect(Object.keys(spec).sort()).toEqual(['containers', 'hostname']);
  expect(spec.hostname).toBe(`a-${'b'.repeat(60)}`);
  expect(spec.containers[0]).not.toHaveProperty('envFrom');
  expect(spec.containers[0].ports.map(({ hostPort }) => hostPort)).toEqual([31001, 31000, undefined]);
});

test.each([
  { container: { env: [secretKey('A', 'none', 'k')] }, problem: 'the Secret shop/none does not exist' },
  { container: { env: [secretKey('A', 'bad', 'k')] }, problem: 'the Secret shop/bad has no key k' },
  {
    spec: { imagePullSecrets: [{ name: 'bad' }] },
    problem: 'the Secret shop/bad does not hold a valid Docker config',
  },
  {
    spec: { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'c' } }] },
    problem: 'the pod uses a persistentVolumeClaim volume, which a lent host lacks',
  },
])('no body when $problem', ({ container, spec, problem }) => {
  const objects = { bad: { type: 'kubernetes.io/dockercfg', data: { '.dockercfg': 'hidden' } } };
  expect(render({ container, spec, objects })).toEqual({ problems: [problem] });
});

test('a body past the limit is refused', () => {
  const envFrom = Array(33).fill({ configMapRef: { name: 'big' } });
  const objects = { big: { data: { k: 'x'.repeat(MAX_BODY_BYTES / 32) } } };
  expect(render({ container: { envFrom }, objects })).toEqual({
    problems: ['the pod with its ConfigMaps and Secrets is larger than 32 MiB'],
  });
});

test('a deleted object keeps its last content, and the token is still renewed', () => {
  const volumes = [
    { name: 'v', secret: { secretName: 's' } },
    { name: 't', projected: { sources: [{ serviceAccountToken: { path: 'token', audience: 'x' } }] } },
  ];
  const input = { spec: { volumes }, container: { env: [secretKey('A', 's', 'k')] } };
  const { body: previous } = render({ ...input, objects: { s: { data: { k: 'kept' } } } });
  const rendered = render({ ...input, previous, objects: { token: 'renewed' } });
  expect(filesOf(rendered)).toEqual({ 'v/k': '644 kept', 't/token': '644 renewed of default for x' });
  expect(seen(rendered).A).toBe('kept');
  expect(rendered.problems).toContain('the Secret shop/s does not exist');
});
