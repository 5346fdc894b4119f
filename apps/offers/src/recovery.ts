import type { ClaimStream } from '@tender/bus';
import { awaitsScheduler, refOf, type Pod, type PodRef } from '@tender/contracts';
import { fencePod, listPages, messageOf, pause, retryDelayMs } from '@tender/kube';
import { every, type Term } from '@tender/service';
import type { OffersContext } from './settings.js';
import type { Watch } from './watches.js';

const PROGRESS_INTERVAL_MS = 2000;
const FENCERS = 32;

/** Makes it safe to match: shuts out every earlier leader, voids its claims, and only then counts. */
export class Recovery {
  private readonly ended = new AbortController();
  private readonly signal: AbortSignal;
  private progress = () => 'starting';
  private problem?: string;

  constructor(
    private readonly context: OffersContext,
    private readonly term: Term,
    private readonly stream: ClaimStream,
  ) {
    this.signal = AbortSignal.any([context.signal, term.signal, this.ended.signal]);
  }

  async run(startWatches: () => Watch[]): Promise<void> {
    const { log, settings } = this.context;
    const report = () => `${this.progress()}${this.problem ? ` (${this.problem})` : ''}`;
    every(PROGRESS_INTERVAL_MS, this.signal, () => log.info(`still recovering: ${report()}`));
    const deadline = pause(settings.recoveryTimeout, this.signal).then(() => {
      this.signal.throwIfAborted();
      throw new Error(`recovery did not finish in ${settings.recoveryTimeout / 1000} s; it was ${report()}`);
    });
    await Promise.race([this.steps(startWatches), deadline]).finally(() => this.ended.abort());
  }

  private async steps(startWatches: () => Watch[]): Promise<void> {
    const { term, stream } = this;
    this.begin(() => `opening the stream of epoch ${term.epoch}`);
    // A stream without a Lease means that the Lease was deleted.
    const hadStream = (await this.persist(() => stream.epoch())) !== undefined;
    await this.persist(() => stream.recreate(term.epoch));
    // If we were paused before that step, we have just shut out a newer leader. It will notice; we stop.
    await this.persist(() => term.confirm());

    if (term.predecessor === 'may-have-work' || (term.predecessor === 'unknown' && hadStream))
      await this.fencePendingPods();

    const watches = startWatches();
    this.begin(() => ['listing the cluster', ...watches.flatMap(({ problem }) => problem ?? [])].join('; '));
    await Promise.all(watches.map(({ synced }) => synced));
  }

  /** A Binding of an earlier epoch may still be on its way to any of them. */
  private async fencePendingPods(): Promise<void> {
    const { kube } = this.context;
    const { signal } = this;
    this.begin(() => 'listing the pending pods');
    const pods = await this.persist(() => this.listPending());
    let fenced = 0;
    this.begin(() => `fencing pending pods, ${fenced} of ${pods.length} done`);
    const remaining = pods.values();
    const fencer = async () => {
      for (const pod of remaining) {
        await this.persist(() => fencePod(kube, pod, { signal }), `${pod.namespace}/${pod.name}: `);
        fenced++;
      }
    };
    await Promise.all(Array.from({ length: FENCERS }, fencer));
  }

  private async listPending(): Promise<PodRef[]> {
    const { kube, settings } = this.context;
    const query = { fieldSelector: `spec.schedulerName=${settings.schedulerName},spec.nodeName=` };
    const pods: PodRef[] = [];
    for await (const { items } of listPages<Pod>(kube, '/api/v1/pods', { query, signal: this.signal })) {
      // A pod that was marked Failed while pending has changed since any claim on it.
      pods.push(...items.filter((pod) => awaitsScheduler(pod, settings.schedulerName)).map(refOf));
    }
    return pods;
  }

  private begin(progress: () => string): void {
    this.progress = progress;
    this.problem = undefined;
    this.context.log.info(`recovering: ${progress()}`);
  }

  /** No step may be skipped, so each is repeated until the deadline. */
  private async persist<T>(step: () => Promise<T>, subject = ''): Promise<T> {
    for (let failures = 1; ; failures++) {
      this.signal.throwIfAborted();
      try {
        return await step();
      } catch (error) {
        this.problem = subject + messageOf(error);
        await pause(retryDelayMs(error, failures), this.signal);
      }
    }
  }
}
