import { annotationsOfTask } from '@tender/contracts';
import { expect, test, vi } from 'vitest';
import { HostCache } from '../hosts/host-cache.js';
import { PodWriter } from './pod-writer.js';

const POD = {
  metadata: {
    uid: 'a',
    name: 'a',
    namespace: 'default',
    resourceVersion: '2',
    annotations: annotationsOfTask({ taskId: 'a.1', agent: 'one', ports: [] }),
  },
  spec: { nodeName: 'attic', containers: [{ name: 'app' }] },
};

test.each([
  { relay: 'that still leads', leads: true, reasons: ['TaskLost'] },
  { relay: 'that has been replaced', leads: false, reasons: [] },
])(
  'a relay $relay, whose report lacks a bound pod, gives it the reasons $reasons',
  async ({ leads, reasons }) => {
    const cache = new HostCache({ epoch: 1, hostTimeout: 60_000, onChange() {} });
    const host = Object.assign(cache.hostNamed('attic'), { invitation: {} });
    host.observeReport(
      { agent: 'one', revision: 1, answers: host.question, state: 'open', loan: {}, tasks: [] },
      0,
    );
    cache.observePod(POD);
    const [patch, record, warn] = [vi.fn().mockResolvedValue(undefined), vi.fn(), vi.fn()];
    const leadership = new AbortController();
    const confirmLead = () => (leads ? Promise.resolve() : Promise.reject(new Error('the Lease is lost')));
    new PodWriter(
      { kube: { patch }, log: { warn } },
      cache,
      { record },
      () => undefined,
      leadership.signal,
      confirmLead,
    ).reconcile(host);

    await vi.waitFor(() => expect(leads ? patch : warn).toHaveBeenCalled());
    leadership.abort();
    expect(patch.mock.calls.map(([, , { status }]) => status.reason)).toEqual(reasons);
    expect(record.mock.calls.map(([{ reason }]) => reason)).toEqual(reasons);
  },
);
