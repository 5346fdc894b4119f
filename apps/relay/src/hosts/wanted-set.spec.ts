import { annotationsOfTask } from '@tender/contracts';
import { expect, test } from 'vitest';
import { Host } from './host.js';
import { wantedOf } from './wanted-set.js';

const DELETED = { deletionTimestamp: '2030-01-01T00:00:00Z', deletionGracePeriodSeconds: 0 };
const KILLED = [{ id: 'a.1', stopWithin: 0 }];

test.each([
  { name: 'a finished pod keeps its logs', state: 'ended', metadata: {}, pods: KILLED },
  { name: 'once it is deleted, it leaves the host', state: 'ended', metadata: DELETED, pods: [] },
  {
    name: 'one that was given up and still runs is killed first',
    state: 'running',
    metadata: DELETED,
    pods: KILLED,
  },
])('$name', ({ state, metadata, pods }) => {
  const host = new Host('attic', { epoch: 1, counter: 0 }, 60_000);
  const annotations = annotationsOfTask({ taskId: 'a.1', agent: 'one', ports: [] });
  host.observePod({
    metadata: { uid: 'a', annotations, ...metadata },
    spec: {},
    status: { phase: 'Failed' },
  });
  host.observeReport(
    {
      agent: 'one',
      revision: 1,
      answers: host.question,
      loan: { labels: {}, resources: {} },
      tasks: [{ id: 'a.1', state }],
    },
    0,
  );
  expect(wantedOf(host, () => undefined).pods).toEqual(pods);
});
