import { clipText, MAX_REASON_LENGTH } from '@tender/contracts';
import { container, node, pod, stored } from '@tender/harness';
import { Cluster, Matcher, PodReader, readNode, surveyNodes } from '@tender/placement';
import { expect, test } from 'vitest';
import { redact, redactExplanation } from './redact.js';

const HIDDEN = 'a pod of another namespace';

/** Placement's own words for why a pod of `team` misses a node, so that a change of them is noticed here. */
function wordsFor(spec, { neighbour, nominee, taints } = {}) {
  const cluster = new Cluster();
  const reader = new PodReader();
  const read = (name, options) => reader.read(stored(pod(name, options)));
  cluster.setNode(readNode(stored(node('n1', { labels: { 'rack/id': '7' }, taints }))));
  if (neighbour) cluster.place(read('db.v2', { namespace: 'rival', nodeName: 'n1', ...neighbour }), 'n1');
  if (nominee) cluster.nominate(read('db.v2', { namespace: 'rival', ...nominee }), 'n1');
  const matcher = new Matcher(cluster, { pool: [], profile: 'spread' });
  const [{ reasons, remedy }] = surveyNodes(read('web', { namespace: 'team', ...spec }), matcher).misses;
  return [...reasons, remedy];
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
  for (const text of wordsFor(spec, others)) {
    expect(text).toContain('rival/db.v2');
    expect(redact(text, 'team')).toBe(text.replaceAll('rival/db.v2', HIDDEN));
    expect(redact(text, 'rival')).toBe(text);
  }
});

test("hides a stranger's selector", () => {
  expect(wordsFor(labelled, { neighbour: avoiding }).map((text) => redact(text, 'team'))).toEqual([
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
  for (const text of wordsFor(spec, others)) {
    expect(text).toContain(key);
    expect(redact(text, 'team')).toBe(text);
  }
});

test.each([
  ['remove rival/db.v2, and remove team-b/x', `remove ${HIDDEN}, and remove ${HIDDEN}`],
  ['room that is kept for 7/8 and 2 more', `room that is kept for ${HIDDEN} and 2 more`],
  ['the anti-affinity of rival/db keeps app in (web,sec', `the anti-affinity of ${HIDDEN} keeps the pod`],
])('hides the stranger in "%s"', (text, expected) => expect(redact(text, 'team')).toBe(expected));

test('a text that is cut within a name keeps none of it', () => {
  const start = 'x'.repeat(MAX_REASON_LENGTH - ' held by rival'.length);
  expect(redact(clipText(`${start} held by rival/db`), 'team')).toBe(`${start} held by`);
});

test.each([
  '0/12 nodes are available: 12 Insufficient example/gpu.',
  'It is not tried until its scheduling gates are removed: team-b/quota.',
  'raise maxSkew for rack/id to 2',
  'Gang ml/train starts whole',
])('leaves "%s"', (text) => expect(redact(text, 'team')).toBe(text));

test('every text of an explanation is covered', () => {
  const explanationWith = (name, text = `remove ${name}`) => ({
    pod: { namespace: 'team', reason: text },
    summary: text,
    gang: { reason: text },
    misses: { pod: 'web', nodes: 1, nearest: [{ node: 'n1', reasons: [text] }] },
    smallestChange: { node: 'n1', change: text },
    victims: { count: 2, names: ['team/own', name] },
  });
  expect(redactExplanation(explanationWith('rival/db'))).toEqual(explanationWith(HIDDEN));
});
