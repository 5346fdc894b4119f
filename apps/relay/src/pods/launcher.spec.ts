// A launch beside a task whose Binding has failed, with a fake API server and a host that accepts everything.
import { expect, onTestFinished, test, vi } from 'vitest';
import { HostCache } from '../hosts/host-cache.js';
import { Launcher } from './launcher.js';
import { StaleLaunches } from './stale-launches.js';

const accepted = (id) => ({ id, namespace: 'default', name: id, state: 'accepted' });
const boundPod = (phase) => ({
  metadata: { uid: 'bound' },
  spec: { nodeName: 'attic', containers: [{ name: 'app', resources: { requests: { cpu: '2' } } }] },
  status: { phase },
});

test.each([
  { name: 'there is room for both', cpu: 3000, reads: 0 },
  { name: 'one millicore is lacking', cpu: 3001, reads: 1 },
  { name: 'a bound pod leaves room', pod: boundPod('Running'), reads: 0 },
  { name: 'a bound pod takes the rest', cpu: 1001, pod: boundPod('Running'), reads: 1 },
  { name: 'that pod has ended', cpu: 1001, pod: boundPod('Succeeded'), reads: 0 },
  { name: 'only one pod is lent', pods: 1, reads: 1 },
  { name: 'both want one port', hostPort: 31000, reads: 1 },
  { name: "it is an earlier relay's, of unknown size", inherited: true, reads: 1 },
])(
  'a stale launch is read and withdrawn $reads times if $name',
  async ({ cpu = 1000, pods = 110, hostPort = 31001, pod, inherited, reads }) => {
    const leadership = new AbortController();
    onTestFinished(() => leadership.abort());
    const cache = new HostCache({ epoch: 1, hostTimeout: 60_000, onChange() {} });
    const host = Object.assign(cache.hostNamed('attic'), { invitation: {} });
    const loan = { resources: { cpu: 4000, pods }, labels: {} };
    const report = (tasks) =>
      host.observeReport(
        { agent: 'one', revision: 1, answers: host.question, state: 'open', loan, tasks },
        0,
      );
    const get = vi.fn().mockResolvedValue({ metadata: { uid: 'old', resourceVersion: '2' }, spec: {} });
    const staleLaunches = new StaleLaunches({ kube: { get } }, cache, leadership.signal);
    const launcher = new Launcher(
      cache,
      new Map([['attic', { id: 'offer' }]]),
      staleLaunches,
      leadership.signal,
    );
    const launch = async (uid, cpu, hostPort) => {
      const reply = launcher.launch({
        pod: { uid, version: '1', namespace: 'default', name: uid },
        node: 'attic',
        offer: 'offer',
        requests: { cpu },
        ports: [{ hostPort }],
      });
      await vi.waitUntil(() => host.launches.has(`${uid}.1`), { interval: 1 });
      report([...host.launches.keys()].map(accepted));
      launcher.reconcile(host);
      expect(await reply).toHaveProperty('annotations');
    };
    report(inherited ? [accepted('old.1')] : []);
    if (!inherited) await launch('old', 1000, 31000);
    if (pod) cache.observePod(pod);

    await launch('new', cpu, hostPort);
    expect(get).toHaveBeenCalledTimes(reads);
    expect([...host.launches.keys()]).toEqual(reads ? ['new.1'] : ['old.1', 'new.1']);
  },
);
