import { setTimeout as sleep } from 'node:timers/promises';
import { listAll } from '@tender/kube';
import type { Pod, ResourceClaim } from '@tender/kube-model';
import type { Cluster } from '../cluster.js';
import type { Contender } from '../contenders/contender.js';
import { CLAIMS_PATH } from '../device-objects.js';
import { inParallel } from '../in-parallel.js';
import { runLoad, startControllers } from '../live/load.js';
import { isTimed, newPod, podIndex, podName, PODS_PATH } from '../objects.js';
import { percentile } from '../statistics.js';
import { AHEAD_SHAPES, hasGpus, RESIDENT, type Size, type Workload } from '../workloads.js';
import { audit } from './audit.js';
import { countFaultyClaims } from './claim-audit.js';
import { atLastEvent, countScheduledPods } from './events.js';
import type { Figures } from './figures.js';
import { launch } from './launch.js';
import { ANY_EVENTS, BINDINGS, Observer, SCHEDULED_EVENTS } from './observer.js';
import type { ProcessTree } from './processes.js';

/** Lets the garbage of the backlog and of our own lists be collected. */
const REST_BEFORE_IDLE_MS = 1000;
/** Lets one pod's event be written before the next pod comes. */
const REST_BETWEEN_PODS_MS = 20;

/** One contender on one workload, in a cluster that holds the workload's objects and nothing else. */
export class Trial {
  private readonly observer: Observer;
  private readonly observing = new AbortController();

  constructor(
    private readonly cluster: Cluster,
    private readonly contender: Contender,
    private readonly workload: Workload,
    private readonly size: Size,
  ) {
    this.observer = new Observer(
      cluster.kube,
      BINDINGS,
      AbortSignal.any([cluster.signal, this.observing.signal]),
    );
  }

  async run(): Promise<Figures> {
    await this.observer.synced;
    if (this.workload.isLive) await startControllers(this.cluster, this.workload);
    const { processes, startedAt, startUpSeconds } = await this.start();
    const cpuMs = processes.cpuMs();
    const startUpCpuSeconds = cpuMs && cpuMs / 1000;
    const backlog = await this.drain(processes, startedAt, startUpCpuSeconds);
    const idle = this.size.idlePods > 0 && (await this.idleLatency());
    const peakMemoryMiB = processes.peakMemoryMiB();
    return {
      ...backlog,
      ...idle,
      startUpSeconds,
      startUpCpuSeconds,
      peakMemoryMiB,
      ...(await this.checkPlacements()),
    };
  }

  private createPod(index: number): Promise<unknown> {
    const pod = newPod(index, this.workload.shape(index, this.size.pods));
    return this.cluster.kube.create(PODS_PATH, pod, { signal: this.cluster.signal });
  }

  /** Where pods must first be refused or evicted, the work begins long before a Binding, and an event shows it. */
  private async start() {
    const { kube, signal } = this.cluster;
    const started = new AbortController();
    const events =
      this.workload.ahead && new Observer(kube, ANY_EVENTS, AbortSignal.any([signal, started.signal]));
    await events?.synced;
    const signs = () => [this.observer, events ?? []].flat().map((observer) => observer.untilCount(1));
    return launch(this.cluster, this.contender, signs).finally(() => started.abort());
  }

  /** A closed loop: a pod is done, and the next is created, once it is bound and has its event. */
  private async keepOutstanding(outstanding: number): Promise<number> {
    const { pods } = this.size;
    const observers = [this.observer, new Observer(this.cluster.kube, SCHEDULED_EVENTS, this.cluster.signal)];
    const arrivals = inParallel(Array(pods).keys(), outstanding, async (index) => {
      // The first was there to start the clock.
      if (index > 0) await this.createPod(index);
      for (const observer of observers) await observer.untilSeen(podName(index));
    });
    await Promise.all([arrivals, ...observers.map((observer) => observer.untilCount(pods))]);
    return performance.now();
  }

  private async load(startedAt: number) {
    const { outstanding, isLive } = this.workload;
    if (outstanding) return { startedAt, endedAt: await this.keepOutstanding(outstanding) };
    const endedAt = await this.observer.untilCount(isLive ? 1 : this.size.pods);
    if (!isLive) return { startedAt, endedAt };
    this.observing.abort();
    return runLoad(this.cluster, this.workload, this.size);
  }

  private async drain(processes: ProcessTree, launchedAt: number, startUpCpuSeconds = 0) {
    const { kube, signal } = this.cluster;
    const { pods } = this.size;
    const { ahead } = this.workload;
    const { startedAt, endedAt, ...latencies } = await this.load(launchedAt);
    const drainSeconds = (endedAt - startedAt) / 1000;
    const drained = { drainSeconds, podsPerSecond: pods / drainSeconds, ...latencies };
    const read = () => {
      const cpuMs = processes.cpuMs();
      const cpuMsPerPod = cpuMs && (cpuMs - startUpCpuSeconds * 1000) / pods;
      return { cpuMsPerPod, seconds: (performance.now() - startedAt) / 1000 };
    };
    if (!this.contender.writesEvents) return { ...drained, cpuMsPerPod: read().cpuMsPerPod };

    // Each pod that cannot fit, and each victim, has an event too.
    const { cpuMsPerPod, seconds } = await atLastEvent(kube, ahead ? 2 * pods : pods, read, signal);
    const scheduledEvents = await countScheduledPods(kube);
    const timing = scheduledEvents > 0 && {
      lastEventSeconds: seconds,
      podsPerSecondWithEvents: pods / seconds,
    };
    return { ...drained, cpuMsPerPod, scheduledEvents, ...timing };
  }

  private async idleLatency() {
    const { signal } = this.cluster;
    const { pods, idlePods } = this.size;
    const latencies: number[] = [];
    await sleep(REST_BEFORE_IDLE_MS, undefined, { signal });
    for (let index = pods; index < pods + idlePods; index++) {
      const sentAt = performance.now();
      await this.createPod(index);
      latencies.push((await this.observer.untilCount(index + 1)) - sentAt);
      await sleep(REST_BETWEEN_PODS_MS, undefined, { signal });
    }
    return { idleP50Ms: percentile(latencies, 50), idleP99Ms: percentile(latencies, 99) };
  }

  private async checkPlacements() {
    const pods = await listAll<Pod>(this.cluster.kube, PODS_PATH);
    const { shape, ahead, isLive } = this.workload;
    const placements = audit(
      pods.flatMap(({ metadata: { name }, spec: { nodeName: node } }) => {
        if (isTimed(name)) return { node, ...shape(podIndex(name), this.size.pods) };
        if (isLive) return { node, ...RESIDENT };
        return ahead && node ? { node, ...AHEAD_SHAPES[ahead] } : [];
      }),
    );
    if (!hasGpus(this.workload)) return placements;
    const claims = await listAll<ResourceClaim>(this.cluster.kube, CLAIMS_PATH);
    return { ...placements, faultyClaims: countFaultyClaims(pods, claims) };
  }
}
