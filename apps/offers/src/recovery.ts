import { aborted, every, retryDelayMs, sleep } from '@tender/async';
import type { ClaimStream } from '@tender/bus';
import { messageOf } from '@tender/kube';
import type { Leadership } from '@tender/service';
import { fenceByAnyWrite, hasPlacedPods, listPendingPods } from './inherited-pods.js';
import type { OffersContext } from './settings.js';
import type { Watch } from './watches.js';

const PROGRESS_INTERVAL_MS = 2000;
const FENCERS = 32;
/** Unanswered tries in a row. They take longer than a NATS cluster does to elect new leaders. */
const MAX_STREAM_SILENCES = 8;
const MAX_STREAM_DELAY_MS = 500;

/** Makes it safe to match: shuts out every earlier leader, voids its claims, and only then counts. */
export class Recovery {
  private readonly ended = new AbortController();
  private readonly signal: AbortSignal;
  private progress = () => 'starting';
  private problem?: string;
  private deadline?: NodeJS.Timeout;
  /** A request to open the stream went unanswered. If it arrives late, it shuts a successor out and this epoch in. */
  private epochIsUnsafe = false;

  constructor(
    private readonly context: OffersContext,
    private readonly leadership: Leadership,
    private readonly stream: ClaimStream,
  ) {
    this.signal = AbortSignal.any([context.signal, leadership.signal, this.ended.signal]);
  }

  /** False if this term must not match, and a new one is needed. */
  async run(startWatches: () => Watch[]): Promise<boolean> {
    const { log, settings } = this.context;
    const report = () => `${this.progress()}${this.problem ? ` (${this.problem})` : ''}`;
    every(PROGRESS_INTERVAL_MS, this.signal, () => log.info(`still recovering: ${report()}`));
    const overdue = new Promise<never>((_resolve, reject) => {
      const problem = () =>
        `recovery did not finish in ${settings.recoveryTimeout / 1000} s; it was ${report()}`;
      this.deadline = setTimeout(() => reject(new Error(problem())), settings.recoveryTimeout);
    });
    const stopped = aborted(this.signal).then(() => this.signal.throwIfAborted());
    try {
      await Promise.race([this.steps(startWatches), overdue, stopped]);
      return !this.epochIsUnsafe;
    } finally {
      clearTimeout(this.deadline);
      this.ended.abort();
    }
  }

  private async steps(startWatches: () => Watch[]): Promise<void> {
    const { leadership } = this;
    const hadStream = await this.openStream();
    if (this.epochIsUnsafe) return;
    // If we were paused before that step, we have just shut out a newer leader. It will notice; we stop.
    await this.persist(() => leadership.confirm());

    // A stream or a placed pod without a Lease means that the Lease was deleted.
    const mustFence =
      leadership.predecessor === 'unknown'
        ? hadStream || (await this.persist(() => hasPlacedPods(this.context, this.signal)))
        : leadership.predecessor === 'may-have-work';
    if (mustFence) await this.fencePendingPods();

    const watches = startWatches();
    this.begin(() => ['listing the cluster', ...watches.flatMap(({ problem }) => problem ?? [])].join('; '));
    await Promise.all(watches.map(({ synced }) => synced));
  }

  /** Says whether there was a stream before. */
  private async openStream(): Promise<boolean> {
    const { leadership, stream } = this;
    const { log, settings } = this.context;
    this.begin(() => `opening the stream of epoch ${leadership.epoch}`);
    let hadStream: boolean | undefined;
    let silences = 0;
    const { config } = await this.persist(
      async () => {
        try {
          if (silences >= MAX_STREAM_SILENCES) {
            // Its own servers may be gone for good, while the cluster could hold a new one.
            silences = 0;
            hadStream = true;
            await stream.discard();
          }
          hadStream ??= (await stream.epoch()) !== undefined;
          return await stream.recreate(leadership.epoch, settings.streamReplicas).catch((error: unknown) => {
            this.epochIsUnsafe ||= stream.isOutage(error);
            throw error;
          });
        } catch (error) {
          // A restart would not bring NATS back.
          if (stream.isOutage(error)) this.deadline?.refresh();
          silences = stream.isOutage(error) && stream.connected ? silences + 1 : 0;
          throw error;
        }
      },
      '',
      MAX_STREAM_DELAY_MS,
    );
    log.info({ replicas: config.num_replicas }, 'the stream of claims is open');
    return !!hadStream;
  }

  /** A Binding of an earlier epoch may still be on its way to any of them. */
  private async fencePendingPods(): Promise<void> {
    this.begin(() => 'listing the pending pods');
    const pods = await this.persist(() => listPendingPods(this.context, this.signal));
    let fenced = 0;
    this.begin(() => `fencing pending pods, ${fenced} of ${pods.length} done`);
    const remaining = pods.values();
    const fencer = async () => {
      for (const pod of remaining) {
        await this.persist(
          () => fenceByAnyWrite(this.context, pod, this.signal),
          `${pod.namespace}/${pod.name}: `,
        );
        fenced++;
      }
    };
    await Promise.all(Array.from({ length: FENCERS }, fencer));
  }

  private begin(progress: () => string): void {
    this.progress = progress;
    this.problem = undefined;
    this.context.log.info(`recovering: ${progress()}`);
  }

  /** No step may be skipped, so each is repeated until the deadline. */
  private async persist<T>(step: () => Promise<T>, subject = '', maxDelayMs = Infinity): Promise<T> {
    for (let failures = 1; ; failures++) {
      this.signal.throwIfAborted();
      try {
        return await step();
      } catch (error) {
        this.problem = subject + messageOf(error);
        await sleep(Math.min(retryDelayMs(error, failures), maxDelayMs), this.signal);
      }
    }
  }
}
