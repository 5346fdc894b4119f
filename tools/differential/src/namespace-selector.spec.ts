import { apart, HOST, namespace, near, node, pod, podTerm, TestCluster } from '@tender/harness';
import { expect, onTestFinished, test } from 'vitest';
import { freeze } from './judge/freeze.js';
import { hear } from './judge/hearing.js';

const outsideTeam = (app) =>
  podTerm({ app }, HOST, {
    namespaceSelector: { matchExpressions: [{ key: 'team', operator: 'NotIn', values: ['t'] }] },
  });

// Random probes seldom hinge on this.
test('a negative namespaceSelector selects every namespace, but only while its pod is pending', async () => {
  const cluster = await TestCluster.start();
  onTestFinished(() => cluster.stop());
  await freeze(cluster);
  const resident = {
    namespace: 'red',
    nodeName: 'n0',
    labels: { app: 'old' },
    affinity: apart(outsideTeam('new')),
  };

  const hearings = await hear(cluster, {
    seed: 0,
    foundations: [namespace('red', { team: 't' })],
    objects: [node('n0'), pod('resident', { ...resident, schedulerName: 'another' })],
    probes: [
      { name: 'avoids', options: { affinity: apart(outsideTeam('old')) } },
      { name: 'seeks', options: { affinity: near(outsideTeam('old')) } },
      { name: 'in-team', options: { namespace: 'red', labels: { app: 'new' } } },
      { name: 'outside-team', options: { labels: { app: 'new' } } },
    ],
  });

  const expected = ['waits', 'bound', 'bound', 'waits'];
  expect(hearings.map(({ reference }) => reference.verdict)).toEqual(expected);
  expect(hearings.map(({ tender }) => tender.verdict)).toEqual(expected);
});
