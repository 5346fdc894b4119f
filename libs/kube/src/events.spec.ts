import { pino } from 'pino';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ApiError } from './errors.js';
import { EventRecorder, MAX_QUEUED_EVENTS } from './events.js';

// Fake timers do not reach this module.
vi.mock('node:timers/promises', () => ({ setTimeout: (ms) => new Promise((done) => setTimeout(done, ms)) }));
beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const ref = (name) => ({ namespace: 'ns', name, uid: `uid-${name}`, version: '1' });
const SCHEDULED = { type: 'Normal', reason: 'Scheduled', action: 'Binding', note: 'placed' };

/** By default the stand-in for the API server never answers, so each call is one busy writer. */
function recorder({ create = vi.fn(() => new Promise(() => undefined)), pods = 0 } = {}) {
  const state = { busy: true };
  const log = pino({ enabled: false });
  const warn = vi.spyOn(log, 'warn');
  const events = new EventRecorder({ create }, { controller: 'tender', log, shouldYield: () => state.busy });
  for (let index = 0; index < pods; index++) events.record({ ...SCHEDULED, pod: ref(`p${index}`) });
  return { events, create, state, warn };
}

test('one more writer stops yielding for each 15 s of age, and all do once Bindings end', async () => {
  const { create, state } = recorder({ pods: 100 });
  await vi.advanceTimersByTimeAsync(14_000);
  for (const writers of [0, 1, 2]) {
    expect(create).toHaveBeenCalledTimes(writers);
    await vi.advanceTimersByTimeAsync(15_000);
  }
  state.busy = false;
  await vi.advanceTimersByTimeAsync(100);
  expect(create).toHaveBeenCalledTimes(64);
});

test('a filling queue stops yielding, and a full one drops', async () => {
  const { events, create } = recorder({ pods: MAX_QUEUED_EVENTS + 5 });
  expect(events.dropped).toBe(5);
  await vi.advanceTimersByTimeAsync(100);
  expect(create).toHaveBeenCalledTimes(64);
});

test('only events about pods are handed over, and a stop writes the rest with their own times', async () => {
  const { events, create } = recorder({ create: vi.fn().mockResolvedValue({}), pods: 3 });
  events.record({ ...SCHEDULED, service: ref('web') }, Date.parse('2020-01-01T00:00:00Z'));
  expect(events.take(2).map(({ event }) => event.pod.name)).toEqual(['p0', 'p1']);
  expect(events.take(5).map(({ event }) => event.pod.name)).toEqual(['p2']);
  events.record({ ...SCHEDULED, pod: ref('late') });
  await Promise.all([events.close(1000), vi.advanceTimersByTimeAsync(100)]);
  expect(create.mock.calls.map(([, event]) => event)).toMatchObject([
    { regarding: { kind: 'Service', name: 'web' }, eventTime: '2020-01-01T00:00:00.000000Z' },
    { regarding: { kind: 'Pod', name: 'late' } },
  ]);
});

test.each([
  { code: 403, message: 'unable to create new content because it is being terminated', warnings: 0 },
  { code: 404, message: 'namespaces "ns" not found', warnings: 0 },
  { code: 403, message: 'forbidden', warnings: 1 },
])('$code, $message: it is dropped with $warnings warnings', async ({ code, message, warnings }) => {
  const { events, warn } = recorder({
    create: vi.fn().mockRejectedValue(new ApiError(code, message)),
    pods: 1,
  });
  await Promise.all([events.close(1000), vi.advanceTimersByTimeAsync(100)]);
  expect(events).toMatchObject({ written: 0, dropped: 1 });
  expect(warn).toHaveBeenCalledTimes(warnings);
});
