import { apart, namespace, near, node, pod, podTerm, spread, ZONE } from '@tender/harness';
import { expect, test } from 'vitest';
import { World } from '../../world.fixture.js';

const web = { app: 'web' };
const NODES = [
  node('a1', { labels: { [ZONE]: 'a' } }),
  node('a2', { labels: { [ZONE]: 'a' } }),
  node('b1', { labels: { [ZONE]: 'b' } }),
  node('bare'),
];
const on = (nodeName, options?) => pod(`on-${nodeName}`, { nodeName, labels: web, ...options });
const leaving = (manifest) => ({
  ...manifest,
  metadata: { ...manifest.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' },
});
const elsewhere = [namespace('other', { team: 't' }), on('a1', { namespace: 'other' })];
const avoidWeb = (rest?) => ({ affinity: apart(podTerm(web, ZONE, rest)) });
const spreadWeb = (rest?, options?) => ({
  labels: web,
  topologySpreadConstraints: [spread(web, ZONE, rest)],
  ...options,
});
const taintedZone = node('c1', { labels: { [ZONE]: 'c' }, taints: [{ key: 'k', effect: 'NoSchedule' }] });

test.each([
  {
    name: 'affinity needs a companion in the domain',
    have: [on('a1')],
    pod: { affinity: near(podTerm(web, ZONE)) },
    fits: 'a1 a2',
  },
  {
    name: 'the first of its kind goes wherever the key is',
    pod: { labels: web, affinity: near(podTerm(web, ZONE)) },
    fits: 'a1 a2 b1',
  },
  {
    name: 'a companion on a node without the key does not count',
    have: [on('bare')],
    pod: { labels: web, affinity: near(podTerm(web, ZONE)) },
    fits: 'a1 a2 b1',
  },
  {
    name: 'a pod that does not select itself is never the first',
    pod: { affinity: near(podTerm(web, ZONE)) },
    fits: '',
  },
  {
    name: 'anti-affinity lets a node without the key pass',
    have: [on('a1')],
    pod: avoidWeb(),
    fits: 'b1 bare',
  },
  { name: 'a terminating pod still repels', have: [leaving(on('a1'))], pod: avoidWeb(), fits: 'b1 bare' },
  {
    name: 'no selector selects nothing',
    have: [on('a1')],
    pod: avoidWeb({ labelSelector: undefined }),
    fits: 'a1 a2 b1 bare',
  },
  {
    name: "a placed pod's anti-affinity binds a plain newcomer",
    have: [on('b1', avoidWeb())],
    pod: { labels: web },
    fits: 'a1 a2 bare',
  },
  { name: 'a term sees its own namespace', have: elsewhere, pod: avoidWeb(), fits: 'a1 a2 b1 bare' },
  {
    name: 'or those that it lists',
    have: elsewhere,
    pod: avoidWeb({ namespaces: ['other'] }),
    fits: 'b1 bare',
  },
  {
    name: 'or those that it selects',
    have: elsewhere,
    pod: avoidWeb({ namespaceSelector: { matchLabels: { team: 't' } } }),
    fits: 'b1 bare',
  },
  { name: 'spread goes to the emptier domain', have: [on('a1')], pod: spreadWeb(), fits: 'b1' },
  {
    name: 'spread does not count a terminating pod',
    have: [leaving(on('a1'))],
    pod: spreadWeb(),
    fits: 'a1 a2 b1',
  },
  {
    name: 'a pod that does not match adds no skew',
    have: [on('a1')],
    pod: spreadWeb({}, { labels: {} }),
    fits: 'a1 a2 b1',
  },
  {
    name: 'an empty selector counts nothing',
    have: [on('a1')],
    pod: spreadWeb({ labelSelector: {} }),
    fits: 'a1 a2 b1',
  },
  {
    name: 'too few domains make the least zero',
    have: [on('a1'), on('b1')],
    pod: spreadWeb({ minDomains: 3 }),
    fits: '',
  },
  { name: 'a tainted node is a domain', have: [taintedZone, on('a1'), on('b1')], pod: spreadWeb(), fits: '' },
  {
    name: 'unless taints are honoured',
    have: [taintedZone, on('a1'), on('b1')],
    pod: spreadWeb({ nodeTaintsPolicy: 'Honor' }),
    fits: 'a1 a2 b1',
  },
  {
    name: 'node affinity narrows the domains',
    have: [on('a1')],
    pod: spreadWeb({}, { nodeSelector: { [ZONE]: 'a' } }),
    fits: 'a1 a2',
  },
  {
    name: 'unless it is ignored',
    have: [on('a1')],
    pod: spreadWeb({ nodeAffinityPolicy: 'Ignore' }, { nodeSelector: { [ZONE]: 'a' } }),
    fits: '',
  },
  {
    name: 'matchLabelKeys tells revisions apart',
    have: [on('a1')],
    pod: spreadWeb({ matchLabelKeys: ['rev'] }, { labels: { ...web, rev: '2' } }),
    fits: 'a1 a2 b1',
  },
])('$name', ({ have = [], fits, ...given }) => {
  const verdicts = new World([...NODES, ...have]).verdicts(pod('p', given.pod));
  expect(
    Object.keys(verdicts)
      .filter((name) => verdicts[name] === 'fits')
      .join(' '),
  ).toBe(fits);
});

test.each([
  [avoidWeb(), `the pod avoids app=web, and ${ZONE}=a has default/on-a1 and 1 more`],
  [spreadWeb(), `${ZONE}=a would have 3 of these pods, the emptiest domain has 0, and maxSkew is 1`],
  [{ affinity: near(podTerm({ app: 'db' }, ZONE)) }, `no pod with app=db runs in ${ZONE}=a`],
])('the detail has numbers and names', (options, detail) => {
  expect(new World([...NODES, on('a1'), on('a2')]).verdicts(pod('p', options)).a1).toBe(detail);
});
