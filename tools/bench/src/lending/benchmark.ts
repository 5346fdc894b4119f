import { setTimeout as sleep } from 'node:timers/promises';
import { Bus } from '@tender/bus';
import { listAll } from '@tender/kube';
import type { Pod } from '@tender/kube-model';
import { startNats } from '@tender/sandbox';
import { createLogger } from '@tender/service';
import { withCluster, type Cluster } from '../cluster.js';
import { inParallel } from '../in-parallel.js';
import { audit } from '../measure/audit.js';
import { cpuMeter } from '../measure/processes.js';
import { PODS_PATH, SCHEDULER_NAME } from '../objects.js';
import type { LendingOptions } from '../options.js';
import { prepareMachine } from '../report/machine.js';
import { startService } from '../services.js';
import { percentile } from '../statistics.js';
import { SMALL_POD } from '../workloads.js';
import { startHosts } from './hosts.js';
import { readLaunches } from './launches.js';
import { namespaceFixtures, newLentPod } from './objects.js';
import { OfferWatch, StartWatch } from './watches.js';

const CREATORS = 32;

const progress = (line: string) => console.error(`lending: ${line}`);

export async function benchmarkLending(options: LendingOptions, signal: AbortSignal) {
  const { hosts, pods, idleSeconds } = options;
  const machine = await prepareMachine(signal);
  progress('starting a control plane');
  const figures = await withCluster(signal, (cluster) => measure(cluster, options));
  const { runningPods, failedPods, overcommittedHosts } = figures.checks;
  const sound = runningPods === pods && failedPods + overcommittedHosts === 0;
  return { machine, size: { hosts, pods, idleSeconds }, ...figures, sound };
}

export type LendingReport = Awaited<ReturnType<typeof benchmarkLending>>;

async function measure(cluster: Cluster, size: LendingOptions) {
  const { servers, kube, signal } = cluster;
  for (const [path, object] of Object.entries(namespaceFixtures(cluster.ca)))
    await kube.create(path, object, { signal });
  progress('starting NATS and the services');
  const nats = await startNats(servers);
  const start = (name: string) => startService(cluster, nats, name);
  const [relay] = await Promise.all([start('relay'), start('queue'), start('offers'), start('binder')]);
  const log = createLogger('error');
  const bus = await Bus.connect({ ...nats, schedulerName: SCHEDULER_NAME, clientName: 'bench', log });
  try {
    const offers = new OfferWatch(bus, signal);
    progress('lending the hosts');
    const hosts = await startHosts(cluster, size.hosts);
    await offers.untilOffering(size.hosts);

    progress('creating the pods');
    const burstCpu = [cpuMeter(relay.process), cpuMeter(hosts)];
    const burst = await runBurst(cluster, size.pods);
    const [relayBurst, hostsBurst] = burstCpu.map((read) => read());

    progress('idling');
    const idleCpu = [cpuMeter(relay.process), cpuMeter(hosts)];
    await sleep(size.idleSeconds * 1000, undefined, { signal });
    const [relayIdle, hostsIdle] = idleCpu.map((read) => read());
    return {
      ...burst,
      relay: { burst: relayBurst, idle: relayIdle, peakMemoryMiB: relay.process.peakMemoryMiB() },
      hosts: { burst: hostsBurst, idle: hostsIdle, peakMemoryMiB: hosts.peakMemoryMiB() },
      launches: readLaunches(await relay.metrics()),
      rescindedOffers: Object.fromEntries(offers.rescinded),
      checks: await checkPods(cluster),
    };
  } finally {
    await bus.close();
  }
}

async function runBurst({ kube, signal }: Cluster, pods: number) {
  const watch = new StartWatch(kube, signal);
  await watch.synced;
  const startedAt = performance.now();
  const secondsUntil = (moment: number) => (moment - startedAt) / 1000;
  await inParallel(Array(pods).keys(), CREATORS, (index) =>
    kube.create(PODS_PATH, newLentPod(index), { signal }),
  );
  const allCreatedSeconds = secondsUntil(performance.now());
  await watch.untilSettled(pods);
  if (watch.boundToRunningMs.length === 0) throw new Error('every pod ended before it was Running');
  return {
    allCreatedSeconds,
    allBoundSeconds: secondsUntil(watch.lastBoundAt),
    allRunningSeconds: secondsUntil(watch.lastRunningAt),
    boundToRunningP50Ms: percentile(watch.boundToRunningMs, 50),
    boundToRunningP99Ms: percentile(watch.boundToRunningMs, 99),
  };
}

async function checkPods({ kube }: Cluster) {
  const pods = await listAll<Pod>(kube, PODS_PATH);
  const inPhase = (phase: string) => pods.filter(({ status }) => status?.phase === phase).length;
  const placements = pods.map(({ spec }) => ({
    node: spec.nodeName,
    ...SMALL_POD,
  }));
  return {
    runningPods: inPhase('Running'),
    failedPods: inPhase('Failed'),
    usedHosts: new Set(placements.flatMap(({ node }) => node ?? [])).size,
    overcommittedHosts: audit(placements).overcommittedNodes,
  };
}
