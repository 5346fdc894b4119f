import { RefusedError } from '@tender/bus';
import { NAMES } from '@tender/contracts';
import { ApiError, Lease } from '@tender/kube';
import { expect, onTestFinished, test, vi } from 'vitest';
import { campaign } from './election.js';
import { createLogger } from './telemetry/log.js';

/** A standby whose reads of the Lease give these in turn, and then a free Lease. The bus is a stand-in too. */
function standBy(
  reads,
  { connected = true, request = () => Promise.reject(new Error('no responders')) } = {},
) {
  let version = 0;
  let vacated;
  const kube = {
    async get() {
      const next = reads.shift() ?? { holder: '' };
      setImmediate(vacated);
      if (next instanceof Error) throw next;
      const { holder = 'there/1', annotations, seconds = 600, renewed = true } = next;
      const metadata = { resourceVersion: String(renewed ? ++version : version), annotations };
      if (vi.isFakeTimers()) vi.advanceTimersByTime(1000);
      return { metadata, spec: { holderIdentity: holder, leaseDurationSeconds: seconds } };
    },
    replace: async (_path, record) => record,
  };
  const context = {
    name: 'queue',
    identity: 'here/1',
    settings: { schedulerName: 'tender' },
    signal: new AbortController().signal,
    log: createLogger('silent'),
    setPhase: () => undefined,
    bus: { connected, request, subscribe: (_topic, _signal, handle) => (vacated = handle) },
  };
  return campaign(context, new Lease(kube, { namespace: 'ns', name: 'lease', identity: 'here/1' }), true);
}

const renewals = (fields = {}) => Array(6).fill(fields);
const CUT_OFF = { [NAMES.cutOffAnnotation]: 'true' };

test('a leader that renews and never answers is on another bus', async () => {
  await expect(standBy(renewals())).rejects.toThrow('another bus');
});

test('a leader that refuses the question is of another release, on this bus', async () => {
  const request = () =>
    Promise.reject(new RefusedError('the message has schema version 1; this release reads 2'));
  await expect(standBy(renewals(), { request })).resolves.toBeDefined();
});

test('a leader that has lost its bus is not taken for one on another', async () => {
  await expect(standBy(renewals({ annotations: CUT_OFF }))).resolves.toBeDefined();
});

test.each([
  { leader: 'renews', renewed: true, connected: true, takes: true },
  { leader: 'renews', renewed: true, connected: false, takes: false },
  { leader: 'has died', renewed: false, connected: false, takes: true },
])(
  'a leader without its bus $leader, and the standby is connected: $connected; it takes over: $takes',
  async ({ renewed, connected, takes }) => {
    vi.useFakeTimers({ toFake: ['performance'] });
    onTestFinished(() => vi.useRealTimers());
    const reads = renewals({ annotations: CUT_OFF, seconds: 2, renewed });
    await standBy(reads, { connected });
    expect(reads.length > 0).toBe(takes);
  },
);

test('a refusal ends the process at its start, but not once it has been waiting', async () => {
  const forbidden = new ApiError(403, 'forbidden');
  await expect(standBy([forbidden])).rejects.toThrow('cannot take the Lease ns/lease: forbidden');
  await expect(standBy([{}, forbidden])).resolves.toBeDefined();
  await expect(standBy([new Error('ECONNREFUSED'), forbidden])).resolves.toBeDefined();
});

test('a Lease of a newer format is refused, even when it is free', async () => {
  const newer = { holder: '', annotations: { [NAMES.formatAnnotation]: '2' } };
  await expect(standBy([{}, newer])).rejects.toThrow('(format 2; this one reads 1)');
});
