import { container, node, pod, stored } from '@tender/harness';
import { expect, test } from 'vitest';
import { readNode } from '../model/node.js';
import { PodReader } from '../model/pod.js';
import { Matcher } from '../search/matcher.js';
import { Cluster } from '../state/cluster.js';
import { surveyNodes } from './misses.js';
import { Viewer } from './viewer.js';

const HIDDEN = 'a pod of another namespace';

/** Why a pod of `team` misses a node, for a viewer who is confined to this namespace. */
function wordsFor(namespace, spec, { neighbour, nominee, taints } = {}) {
  const cluster = new Cluster();
  const reader = new PodReader();
  const read = (name, options) => reader.read(stored(pod(name, options)));
  cluster.setNode(readNode(stored(node('n1', { labels: { 'rack/id': '7' }, taints }))));
  if (neighbour) cluster.place(read('db.v2', { namespace: 'rival', nodeName: 'n1', ...neighbour }), 'n1');
  if (nominee) cluster.nominate(read('db.v2', { namespace: 'rival', ...nominee }), 'n1');
  const matcher = new Matcher(cluster, { pool: [], profile: 'spread' });
  const [miss] = surveyNodes(read('web', { namespace: 'team', ...spec }), matcher).misses;
  const viewer = new Viewer(namespace);
  return [...miss.reasons(viewer), miss.remedy(viewer)];
}

const onPort = { containers: [container('app', {}, { ports: [{ containerPort: 80, hostPort: 80 }] })] };
const onDisk = { volumes: [{ name: 'v', rbd: { monitors: ['m'], pool: 'pool', image: 'image' } }] };
const labelled = { labels: { 'app/tier': 'a' } };
const labelSelector = { matchExpressions: [{ key: 'app/tier', operator: 'Exists' }] };
const terms = {
  requiredDuringSchedulingIgnoredDuringExecution: [
    { labelSelector, topologyKey: 'rack/id', namespaces: ['team', 'rival'] },
  ],
};
const avoiding = { affinity: { podAntiAffinity: terms } };

test.each([
  ['a port', onPort, { neighbour: onPort }],
  ['a disk', onDisk, { neighbour: onDisk }],
  ['anti-affinity', avoiding, { neighbour: labelled }],
  ['kept room', { requests: { cpu: '3' } }, { nominee: { requests: { cpu: '3' }, priority: 9 } }],
])('hides the stranger, and only that, in a miss for %s', (_, spec, others) => {
  const texts = wordsFor(undefined, spec, others);
  for (const text of texts) expect(text).toContain('rival/db.v2');
  expect(wordsFor('team', spec, others)).toEqual(texts.map((text) => text.replaceAll('rival/db.v2', HIDDEN)));
  expect(wordsFor('rival', spec, others)).toEqual(texts);
});

test("hides a stranger's selector", () => {
  expect(wordsFor('team', labelled, { neighbour: avoiding })).toEqual([
    `the anti-affinity of ${HIDDEN} keeps the pod out of rack/id=7`,
    `move ${HIDDEN} out of rack/id=7`,
  ]);
});

test.each([
  ['nvidia.com/gpu', { requests: { 'nvidia.com/gpu': '1' } }, {}],
  ['example/gpu', { requests: { 'example/gpu': '1' } }, {}],
  ['pool/gpu', {}, { taints: [{ key: 'pool/gpu', effect: 'NoSchedule' }] }],
  ['rack/id', { nodeSelector: { 'rack/id': '8' } }, {}],
  ['app/tier', { affinity: { podAffinity: terms } }, {}],
])('leaves the key %s in a miss', (key, spec, others) => {
  for (const text of wordsFor('team', spec, others)) expect(text).toContain(key);
});
