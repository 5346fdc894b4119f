import { waitUntil } from '@tender/async';
import { NAMES } from '@tender/contracts';
import type { KubeObject, Pod } from '@tender/kube-model';
import { startNats, type Nats } from '@tender/sandbox';
import type { Cluster } from '../cluster.js';
import { PODS_PATH, SCHEDULER_NAME } from '../objects.js';
import { follow, untilCount } from '../watching.js';
import { isWaitingPod, smallPod } from './objects.js';
import { TenderRun } from './tender-run.js';

const OFFERS_LEASE = `/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/${SCHEDULER_NAME}-offers`;

export interface TrialOptions {
  /** The tender.mjs to measure. */
  readonly tender: string;
  /** In seconds, for each wait that is measured. */
  readonly timeLimit: number;
}

/** One workload's cluster, with its Tenders and what a watch has seen of its pods. */
export class Trial implements AsyncDisposable {
  /** By name. */
  readonly boundAt = new Map<string, number>();
  /** The pods that have been told why they wait. */
  readonly refused = new Set<string>();
  readonly fencedPods = new Set<string>();
  private readonly fenceValues = new Set<string>();
  private readonly tenders: TenderRun[] = [];
  private smallPods = 0;

  static async open(cluster: Cluster, options: TrialOptions): Promise<Trial> {
    const trial = new Trial(cluster, await startNats(cluster.servers), options);
    const { kube, signal } = cluster;
    await follow<Pod>(kube, { path: PODS_PATH, signal, upsert: (pod) => trial.observe(pod) });
    return trial;
  }

  private constructor(
    readonly cluster: Cluster,
    private readonly nats: Nats,
    private readonly options: TrialOptions,
  ) {}

  get fences(): number {
    return this.fenceValues.size;
  }

  async startTender(kubeconfig = this.cluster.kubeconfig, ...flags: string[]): Promise<TenderRun> {
    const tender = await TenderRun.open(this.cluster, `tender-${this.tenders.length}`);
    this.tenders.push(tender);
    await tender.start(this.options.tender, this.nats, [`--kubeconfig=${kubeconfig}`, ...flags]);
    return tender;
  }

  /** How a Tender ended unasked, if one did. */
  get exit(): Error | undefined {
    return this.tenders.find(({ exit }) => exit)?.exit;
  }

  /** False if the time limit passes first, or a Tender exits. */
  async until(condition: () => boolean): Promise<boolean> {
    const { signal } = this.cluster;
    let met = false;
    await waitUntil(
      () => signal.aborted || (met = condition()) || !!this.exit,
      this.options.timeLimit * 1000,
    );
    signal.throwIfAborted();
    return met;
  }

  /** It gives up silently at the time limit, since a build may stay busy for good. */
  async untilIdle({ meter }: TenderRun): Promise<void> {
    const since = Date.now();
    await this.until(() => meter.isIdle(since));
  }

  /** Waits until this many pods have been told why they wait, and the work on them is over. */
  async untilRefused(tender: TenderRun, count: number): Promise<void> {
    const refused = () => {
      if (this.exit) throw this.exit;
      return this.refused.size;
    };
    await untilCount(refused, count, 'pods say why they wait', this.cluster.signal);
    await this.untilIdle(tender);
  }

  /** Creates a pod that fits, and gives the seconds until it is bound. Null if that wait is given up. */
  async timeSmallPod(): Promise<number | null> {
    const name = `small-${this.smallPods++}`;
    const from = performance.now();
    await this.create(PODS_PATH, smallPod(name));
    await this.until(() => this.boundAt.has(name));
    const at = this.boundAt.get(name);
    return at === undefined ? null : (at - from) / 1000;
  }

  async create(path: string, object: object): Promise<void> {
    await this.cluster.kube.create(path, object, { signal: this.cluster.signal });
  }

  async deletePod(name: string): Promise<void> {
    const { kube, signal } = this.cluster;
    await kube.delete(`${PODS_PATH}/${name}`, { gracePeriodSeconds: 0 }, { signal });
  }

  /** It rises by one whenever the Lease of `offers` is taken, also by its last holder. */
  async epoch(): Promise<number> {
    const { kube, signal } = this.cluster;
    const { metadata } = await kube.get<KubeObject>(OFFERS_LEASE, { signal });
    const epoch = Number(metadata.annotations?.[NAMES.epochAnnotation]);
    if (Number.isNaN(epoch)) throw new Error('the Lease of offers has no epoch');
    return epoch;
  }

  /** Figures from a run in which such a pod was bound would describe another situation. */
  checkWaitingPods(): void {
    const name = this.boundAt.keys().find(isWaitingPod);
    if (name) throw new Error(`${name} fits nowhere, but was bound`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.tenders.map((tender) => tender.kill()));
  }

  private observe({ metadata: { name, annotations }, spec, status }: Pod): void {
    if (spec.nodeName && !this.boundAt.has(name)) this.boundAt.set(name, performance.now());
    const condition = (wanted: string) => status?.conditions?.find(({ type }) => type === wanted);
    if (condition('PodScheduled')?.status === 'False') this.refused.add(name);
    // Each fence writes a new value into one of these.
    for (const value of [condition(NAMES.fenceCondition)?.message, annotations?.[NAMES.fenceAnnotation]]) {
      if (value === undefined) continue;
      this.fenceValues.add(`${name} ${value}`);
      this.fencedPods.add(name);
    }
  }
}
