import { expect, test } from 'vitest';
import { PodQueue } from './pod-queue.js';

const key = (priority = 0, createdAt = 0, sequence = 0) => ({ priority, createdAt, sequence });

/** A queue whose only pod, `a`, has been asked about at time 0. */
function asked() {
  const queue = new PodQueue();
  queue.observe('a', key(), 'v1');
  queue.take(1, 0);
  return queue;
}

/** The first time from `now` at which the pod is taken, found to the millisecond. */
function nextTaken(queue, now) {
  while (queue.take(1, now).length === 0) now = queue.nextDueAt();
  return now;
}

test('pods leave by priority, then by arrival', () => {
  const queue = new PodQueue();
  const keys = {
    late: key(0, 2, 1),
    second: key(0, 1, 9),
    first: key(0, 1, 8),
    urgent: key(5, 3),
    lowly: key(-1),
  };
  for (const [uid, place] of Object.entries(keys)) queue.observe(uid, place, '');
  expect(queue.take(2, 0)).toEqual(['urgent', 'first']);
  queue.makeDue('first');
  expect(queue.take(9, 0)).toEqual(['first', 'second', 'late', 'lowly']);
});

test('backoff doubles from one second to a minute', () => {
  const queue = asked();
  const waits = [];
  for (let now = 0; waits.length < 8; now += waits.at(-1)) {
    queue.settle('a', { kind: 'waits' }, now);
    waits.push(nextTaken(queue, now) - now);
  }
  expect(waits).toEqual([1000, 2000, 4000, 8000, 16000, 32000, 60000, 60000]);
});

const interruptions = [
  { name: 'an edit', act: (queue) => queue.observe('a', key(), 'v2') },
  { name: 'a new ledger', act: (queue) => queue.makeAllDue() },
];

test.each(interruptions)('$name ends the backoff, and the old timer does nothing', ({ act }) => {
  const queue = asked();
  queue.settle('a', { kind: 'waits' }, 0);
  act(queue);
  expect(queue.take(9, 5)).toEqual(['a']);
  queue.settle('a', { kind: 'claimed' }, 5);
  expect(queue.take(9, 1000)).toEqual([]);
});

test.each(interruptions)('$name that overtakes the verdict is not lost', ({ act }) => {
  const queue = asked();
  act(queue);
  queue.settle('a', { kind: 'waits' }, 6);
  expect(queue.take(9, 6)).toEqual(['a']);
});

test('a status write does not end the backoff', () => {
  const queue = asked();
  queue.settle('a', { kind: 'waits' }, 0);
  queue.observe('a', key(), 'v1');
  expect(nextTaken(queue, 5)).toBe(1000);
});

test('the first void is tried at once, and later ones back off', () => {
  const queue = asked();
  const waits = [];
  for (let now = 0; waits.length < 4; now += waits.at(-1)) {
    queue.settle('a', { kind: 'claimed' }, now);
    queue.settle('a', { kind: 'voided' }, now);
    waits.push(nextTaken(queue, now) - now);
  }
  expect(waits).toEqual([0, 1000, 2000, 4000]);
});

test.each([
  ['claimed', 10_000],
  ['starting', 15_000],
])('a %s pod is handed over again without any further verdict', (kind, at) => {
  const queue = asked();
  queue.settle('a', { kind }, 0);
  expect(nextTaken(queue, 0)).toBe(at);
});

test.each(['voided', 'waits', 'claimed'])('a pod removed after a verdict of %s never comes back', (kind) => {
  const queue = asked();
  queue.settle('a', { kind }, 0);
  queue.remove('a');
  expect(queue.take(9, 1e9)).toEqual([]);
  expect(['ready', 'asked', 'claimed', 'waiting'].map((state) => queue.count(state))).toEqual([0, 0, 0, 0]);
});

test('a verdict that nobody asked for is followed too', () => {
  const queue = asked();
  queue.settle('a', { kind: 'waits' }, 0);
  queue.settle('a', { kind: 'claimed' }, 5);
  expect([queue.count('claimed'), nextTaken(queue, 5)]).toEqual([1, 10_005]);
});

test('a parked pod still counts as waiting while its reason is renewed, so that no alert takes it for stuck', () => {
  const queue = asked();
  queue.settle('a', { kind: 'waits' }, 0);
  expect([queue.take(9, 1000), queue.count('waiting')]).toEqual([['a'], 1]);
  queue.observe('a', key(), 'v2');
  expect([queue.take(9, 1000), queue.count('asked')]).toEqual([['a'], 1]);
});
