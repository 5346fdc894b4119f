import { node, numbered, play, pod } from '@tender/harness';
import { test } from './fixtures.js';

test('--node-selector keeps Tender to its own pool', async ({ cluster }) => {
  await cluster.up({ flags: ['--node-selector', 'pool=batch'] }).ready();
  await play(cluster, [
    { create: [node('theirs', { allocatable: { cpu: '64' } }), node('ours', { labels: { pool: 'batch' } })] },
    { create: numbered('p', 2).map((name) => pod(name, { requests: { cpu: '3' } })) },
    { expect: { p0: 'ours' } },
    { expectReason: { p1: "1 node(s) didn't match the scheduler's node selector" } },
    { patch: { node: 'theirs', with: { metadata: { labels: { pool: 'batch' } } } } },
    { expect: { p1: 'theirs' } },
  ]);
});

test('Tenders of different names share a bus, and each takes only its own pods', async ({ cluster }) => {
  await cluster.up().ready();
  await play(cluster, [
    { create: [node('n1'), pod('a'), pod('b', { schedulerName: 'batch.example.com' })] },
    { expect: { a: 'n1', b: 'untouched' } },
  ]);

  await cluster.up({ home: 'batch', variables: { TENDER_SCHEDULER_NAME: 'batch.example.com' } }).ready();
  await play(cluster, [{ create: [pod('c')] }, { expect: { b: 'n1', c: 'n1' } }]);
});
