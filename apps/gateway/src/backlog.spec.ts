import { MAX_REQUESTS_WAITING } from '@tender/contracts';
import { expect, test } from 'vitest';
import { Backlog } from './backlog.js';

const MAX_AGE_MS = 60_000;

const request = (uid, { namespace = 'a', schedulerName = 'tender', status, at = 0 } = {}) => ({
  metadata: {
    uid,
    name: uid,
    namespace,
    resourceVersion: '1',
    creationTimestamp: new Date(at).toISOString(),
  },
  spec: { schedulerName },
  status,
});

test("a full queue holds up no other namespace's, and has room again once one is taken", () => {
  const backlog = new Backlog('tender', MAX_AGE_MS);
  for (let at = 0; at < MAX_REQUESTS_WAITING; at++) expect(backlog.observe(request(`a${at}`))).toBe('queued');
  expect(backlog.observe(request('a1'))).toBe('queued');
  expect(backlog.observe(request('over'))).toBe('queue-full');
  expect(backlog.observe(request('b0', { namespace: 'b' }))).toBe('queued');

  expect(backlog.observe(request('a0', { status: { takenBy: 'another' } }))).toBe('ignored');
  expect(backlog.observe(request('late'))).toBe('queued');
  backlog.forget('a1');
  expect(['a', 'b', 'b'].map((namespace) => backlog.next(namespace, 0)?.uid)).toEqual([
    'a2',
    'b0',
    undefined,
  ]);
});

test('an old request is not answered, and is removed whoever it is for', () => {
  const backlog = new Backlog('tender', MAX_AGE_MS);
  backlog.observe(request('old'));
  expect(backlog.observe(request('mistyped', { schedulerName: 'tendre' }))).toBe('ignored');
  backlog.observe(request('unread', { status: { takenBy: 'us', answer: 'yes' } }));
  backlog.observe(request('fresh', { at: MAX_AGE_MS }));

  const now = MAX_AGE_MS + 1;
  expect(backlog.next('a', now)?.uid).toBe('fresh');
  expect(backlog.abandoned(now).map(({ uid }) => uid)).toEqual(['old', 'mistyped', 'unread']);
});
