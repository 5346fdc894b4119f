import type { PodBody } from '@tender/contracts';
import { expect, test } from 'vitest';
import { staticPodOf } from './static-pod.js';

function translate(spec = {}, container = {}, metadata = {}) {
  const body: PodBody = {
    metadata: { uid: 'u1', namespace: 'team', name: 'web', labels: {}, annotations: {}, ...metadata },
    spec: { containers: [{ name: 'main', image: 'app', ...container }], ...spec },
    volumes: [{ name: 'config', files: [] }],
    registries: [],
  };
  return JSON.parse(JSON.stringify(staticPodOf(body, (volume) => `/volumes/${volume}`)));
}

test('what is for the cluster, or would steer the kubelet, is left out', () => {
  const spec = {
    serviceAccountName: 'a',
    serviceAccount: 'a',
    nodeName: 'n',
    nodeSelector: { a: 'b' },
    affinity: { nodeAffinity: {} },
    priority: 2e9,
    priorityClassName: 'system-node-critical',
    imagePullSecrets: [{ name: 'a' }],
    readinessGates: [{ conditionType: 'a' }],
    ephemeralContainers: [{ name: 'debug' }],
    dnsPolicy: 'ClusterFirst',
  };
  const annotations = { 'cdi.k8s.io/a': 'nvidia.com/gpu=all', 'kubernetes.io/config.source': 'api' };
  expect(translate(spec, {}, { annotations, labels: { 'io.kubernetes.pod.uid': 'u2' } })).toEqual(
    translate(),
  );
});

test('a namesake has another name, and the same hostname', () => {
  const [first, second] = [translate(), translate({}, {}, { uid: 'u2' })];
  expect(first.metadata).toMatchObject({ uid: 'u1', namespace: 'team' });
  expect(second.metadata.name).not.toBe(first.metadata.name);
  expect([first.spec.hostname, second.spec.hostname]).toEqual(['web', 'web']);
});

test('a long name with dots gives a valid hostname', () => {
  const name = `a.${'b'.repeat(60)}.c`;
  expect(translate({}, {}, { name }).spec.hostname).toBe(`a-${'b'.repeat(60)}`);
});

test('a resolved volume becomes a read-only folder, and others stay', () => {
  const scratch = { name: 'scratch', emptyDir: {} };
  const volumeMounts = [
    { name: 'config', mountPath: '/a', subPath: 'b', readOnly: false },
    { name: 'scratch', mountPath: '/c' },
  ];
  const { spec } = translate({ volumes: [{ name: 'config' }, scratch] }, { volumeMounts });
  expect(spec.volumes).toEqual([
    { name: 'config', hostPath: { path: '/volumes/config', type: 'Directory' } },
    scratch,
  ]);
  expect(spec.containers[0].volumeMounts).toEqual([{ ...volumeMounts[0], readOnly: true }, volumeMounts[1]]);
});

test('a limit does not become a request', () => {
  const resources = { limits: { cpu: '2', memory: '1Gi' }, requests: { cpu: '1' } };
  expect(translate({}, { resources }).spec.containers[0].resources.requests).toEqual({
    cpu: '1',
    memory: '0',
  });
});

test('what the kubelet would drop in silence is refused', () => {
  expect(() => translate({ volumes: [{ name: 'data', csi: {} }] })).toThrow('the csi volume data');
  expect(() => translate({}, { envFrom: [{ secretRef: {} }] })).toThrow('not resolved');
});

test.each([
  [undefined, { drop: ['NET_RAW'] }],
  [{ drop: ['CHOWN'] }, { drop: ['CHOWN', 'NET_RAW'] }],
  [{ add: ['NET_RAW'] }, { add: ['NET_RAW'] }],
])('a container has raw sockets only if it asks: %j', (capabilities, given) => {
  expect(
    translate({}, { securityContext: { capabilities } }).spec.containers[0].securityContext.capabilities,
  ).toEqual(given);
});
