import type { V1LabelSelector, V1PodAffinityTerm, V1TopologySpreadConstraint } from '@kubernetes/client-node';
import * as fc from 'fast-check';
import { container, namespace, node, pod, type PodOptions } from './builders.js';
import type { Manifest } from './objects.js';
import { attachLimit, HOST, mount, volume, volumeClaim, ZONE } from './rule-builders.js';

// The vocabulary is tiny on purpose, so that random objects meet each other's rules often.
const one = fc.constantFrom;
/** Present about once in `odds` times. */
const rarely = <T>(odds: number, value: fc.Arbitrary<T>) =>
  fc.oneof({ weight: odds - 1, arbitrary: fc.constant(undefined) }, value);
const upTo = <T>(maxLength: number, value: fc.Arbitrary<T>) => fc.array(value, { minLength: 1, maxLength });
const record = <T>(model: { [K in keyof T]: fc.Arbitrary<T[K]> }) =>
  fc.record(model, { noNullPrototype: true });

const nodeNames = one('n0', 'n1', 'n2', 'n3', 'n4', 'n5');
const podLabels = one<Record<string, string>[]>({ app: 'a' }, { app: 'b' }, { app: 'a', tier: 'x' }, {});
const topologyKey = one(HOST, ZONE, 'rack');
const labelSelector: fc.Arbitrary<V1LabelSelector> = fc.oneof(
  podLabels.map((matchLabels) => ({ matchLabels })),
  fc.constant<V1LabelSelector>({ matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] }),
);
const term: fc.Arbitrary<V1PodAffinityTerm> = record({
  topologyKey,
  labelSelector,
  namespaceSelector: rarely(3, one({}, { matchLabels: { team: 't' } })),
});
const terms = record({
  requiredDuringSchedulingIgnoredDuringExecution: rarely(2, upTo(2, term)),
  preferredDuringSchedulingIgnoredDuringExecution: rarely(
    2,
    upTo(2, record({ weight: one(1, 50), podAffinityTerm: term })),
  ),
});
const constraint: fc.Arbitrary<V1TopologySpreadConstraint> = record({
  topologyKey,
  labelSelector,
  maxSkew: one(1, 2),
  minDomains: rarely(4, one(3)),
  whenUnsatisfiable: one('DoNotSchedule', 'ScheduleAnyway'),
  matchLabelKeys: rarely(4, fc.constant(['tier'])),
  nodeTaintsPolicy: rarely(2, one('Honor')),
  nodeAffinityPolicy: rarely(3, one('Ignore')),
});
const preferZone = {
  preferredDuringSchedulingIgnoredDuringExecution: [
    { weight: 5, preference: { matchExpressions: [{ key: ZONE, operator: 'In', values: ['a'] }] } },
  ],
};

export const randomPodOptions: fc.Arbitrary<PodOptions> = record({
  namespace: one('default', 'default', 'other'),
  labels: podLabels,
  priority: one(0, 0, 5),
  containers: fc
    .tuple(one('0', '500m', '1', '2'), one('0', '1Gi', '3Gi'), rarely(8, one(7000)))
    .map(([cpu, memory, hostPort]) => [
      container('app', { cpu, memory }, { ports: [{ containerPort: 80, hostPort }] }),
    ]),
  nodeSelector: rarely(8, one({ [ZONE]: 'a' })),
  tolerations: rarely(3, fc.constant([{ operator: 'Exists' }])),
  affinity: record({
    podAffinity: rarely(5, terms),
    podAntiAffinity: rarely(3, terms),
    nodeAffinity: rarely(5, fc.constant(preferZone)),
  }),
  topologySpreadConstraints: rarely(3, upTo(2, constraint)),
  volumes: rarely(6, upTo(2, one('c0', 'c1').map(mount))),
});

export const randomNode: fc.Arbitrary<Manifest> = record({
  name: nodeNames,
  zone: one('a', 'a', 'b', 'c', undefined),
  rack: one('r0', 'r1', 'r2', 'r3', 'r4', undefined),
  cpu: one('2', '4', '8'),
  taints: rarely(4, upTo(1, record({ key: one('k'), effect: one('NoSchedule', 'PreferNoSchedule') }))),
  images: rarely(4, one([{ names: ['example.invalid/app:1'], sizeBytes: 2 ** 30 }])),
}).map(({ name, zone, rack, cpu, taints, images }) => {
  const made = node(name, {
    labels: { ...(zone && { [ZONE]: zone }), ...(rack && { rack }) },
    allocatable: { cpu, pods: '5' },
    taints,
  });
  return { ...made, status: { ...made.status, images } };
});

/** A pod that someone else has bound. */
export const randomBoundPod: fc.Arbitrary<Manifest> = fc
  .tuple(fc.nat(11), nodeNames, randomPodOptions)
  .map(([index, nodeName, options]) => pod(`bound${index}`, { ...options, nodeName }));

export const randomOtherObject: fc.Arbitrary<Manifest> = fc.oneof(
  one<Record<string, string>[]>({}, { team: 't' }).map((labels) => namespace('other', labels)),
  podLabels.map((selector) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'svc', namespace: 'default' },
    spec: { selector },
  })),
  fc
    .tuple(one('c0', 'c1'), one('v0', undefined), one('ReadWriteOnce', 'ReadWriteOncePod'))
    .map(([name, volumeName, mode]) => volumeClaim(name, { volumeName, accessModes: [mode] })),
  fc
    .tuple(one('v0', 'v1', 'v2'), rarely(2, nodeNames))
    .map(([name, on]) => volume(name, { on, accessModes: ['ReadWriteOnce', 'ReadWriteOncePod'] })),
  fc.tuple(nodeNames, one(0, 1)).map(([name, count]) => attachLimit(name, count)),
);
