import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '@tender/contracts';
import { listAll } from '@tender/kube';
import type { Cluster } from '../cluster.js';
import type { Contender } from '../contenders/contender.js';
import { inParallel } from '../in-parallel.js';
import { newNode, newPod, NODES_PATH, podIndex, PODS_PATH } from '../objects.js';
import type { Size } from '../options.js';
import { percentile } from '../statistics.js';
import type { Workload } from '../workloads.js';
import { audit } from './audit.js';
import { atLastEvent, countScheduledPods } from './events.js';
import type { Figures } from './figures.js';
import { Observer } from './observer.js';
import { ProcessTree } from './processes.js';
import { whenLogged } from './ready-line.js';

const CREATORS = 32;
/** Lets the garbage of the backlog and of our own lists be collected. */
const REST_BEFORE_IDLE_MS = 1000;
/** Lets one pod's event be written before the next pod comes. */
const REST_BETWEEN_PODS_MS = 20;

/** One contender on one workload, in a cluster that nothing else has used. */
export class Trial {
  private readonly observer: Observer;

  constructor(
    private readonly cluster: Cluster,
    private readonly contender: Contender,
    private readonly workload: Workload,
    private readonly size: Size,
    private readonly progress: (line: string) => void,
  ) {
    this.observer = new Observer(cluster.kube, cluster.signal);
  }

  async run(): Promise<Figures> {
    this.progress('creating the nodes and the backlog');
    await this.populate();
    await this.observer.synced;
    this.progress('draining the backlog');
    const { processes, startedAt, ...startUp } = await this.launch();
    const backlog = await this.drain(processes, startedAt, startUp.startUpCpuSeconds);
    this.progress('creating pods one at a time');
    const idle = await this.idleLatency();
    const peakMemoryMiB = processes.peakMemoryMiB();
    return { ...backlog, ...idle, ...startUp, peakMemoryMiB, ...(await this.checkPlacements()) };
  }

  private async populate(): Promise<void> {
    const { kube, signal } = this.cluster;
    const indexes = (count: number) => Array(count).keys();
    await inParallel(indexes(this.size.nodes), CREATORS, (index) =>
      kube.create(NODES_PATH, newNode(index), { signal }),
    );
    await inParallel(indexes(this.size.pods), CREATORS, (index) => this.createPod(index));
  }

  private createPod(index: number): Promise<unknown> {
    const pod = newPod(index, this.workload.requests(index), this.contender.schedulerName);
    return this.cluster.kube.create(PODS_PATH, pod, { signal: this.cluster.signal });
  }

  /** Starts the contender, and returns as the clock starts. */
  private async launch() {
    const { servers, kubeconfig, signal } = this.cluster;
    const { name, readyLine } = this.contender;
    const command = await this.contender.prepare(servers, kubeconfig);
    const launchedAt = performance.now();
    await servers.start({ name, ...command });
    const logFile = join(servers.folder('logs'), `${name}.log`);
    const startedAt = await Promise.race([
      this.observer.untilBound(1),
      ...(readyLine ? [whenLogged(logFile, readyLine, signal)] : []),
    ]);
    const pid = servers.pids[name];
    if (pid === undefined) throw new Error(`${name} has ended`);
    const processes = new ProcessTree(pid);
    const cpuMs = processes.cpuMs();
    const startUpSeconds = (startedAt - launchedAt) / 1000;
    return { processes, startedAt, startUpSeconds, startUpCpuSeconds: cpuMs && cpuMs / 1000 };
  }

  private async drain(processes: ProcessTree, startedAt: number, startUpCpuSeconds = 0) {
    const { kube, signal } = this.cluster;
    const { pods } = this.size;
    const drainSeconds = ((await this.observer.untilBound(pods)) - startedAt) / 1000;
    const drained = { drainSeconds, podsPerSecond: pods / drainSeconds };
    const read = () => {
      const cpuMs = processes.cpuMs();
      const cpuMsPerPod = cpuMs && (cpuMs - startUpCpuSeconds * 1000) / pods;
      return { cpuMsPerPod, seconds: (performance.now() - startedAt) / 1000 };
    };
    if (!this.contender.writesEvents) return { ...drained, cpuMsPerPod: read().cpuMsPerPod };

    const { cpuMsPerPod, seconds } = await atLastEvent(kube, pods, read, signal);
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
      latencies.push((await this.observer.untilBound(index + 1)) - sentAt);
      await sleep(REST_BETWEEN_PODS_MS, undefined, { signal });
    }
    return { idleP50Ms: percentile(latencies, 50), idleP99Ms: percentile(latencies, 99) };
  }

  private async checkPlacements() {
    const pods = await listAll<Pod>(this.cluster.kube, PODS_PATH);
    return audit(
      pods.map(({ metadata, spec }) => ({
        node: spec.nodeName,
        ...this.workload.requests(podIndex(metadata.name)),
      })),
    );
  }
}
