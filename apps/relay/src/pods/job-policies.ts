import { Reflector } from '@tender/kube';
import type { Job } from '@tender/kube-model';
import type { RelayContext } from '../settings.js';

/** Whether each Job replaces a pod only once that has a final phase. */
export class JobPolicies {
  private readonly waits = new Map<string, boolean>();
  private watch?: Reflector<Job>;

  constructor(private readonly onChange: (jobUid: string) => void) {}

  get isReadable(): boolean {
    return !!this.watch && this.watch.problem === undefined;
  }

  async start({ kube, log }: Pick<RelayContext, 'kube' | 'log'>, signal: AbortSignal): Promise<void> {
    this.watch = new Reflector<Job>(kube, {
      path: '/apis/batch/v1/jobs',
      emptyIf: 'forbidden',
      log,
      signal,
      upsert: ({ metadata: { uid }, spec }) => {
        const before = this.waitsForFinalPhase(uid);
        // As in the Job controller: a podFailurePolicy counts also where the other field was not defaulted.
        this.waits.set(uid, spec?.podReplacementPolicy === 'Failed' || !!spec?.podFailurePolicy);
        if (this.waitsForFinalPhase(uid) !== before) this.onChange(uid);
      },
      remove: (uid) => {
        if (this.waits.get(uid)) this.onChange(uid);
        this.waits.delete(uid);
      },
    });
    await this.watch.synced;
  }

  /** Undefined if the Job cannot be read. One that is deleted replaces nothing. */
  waitsForFinalPhase(jobUid: string): boolean | undefined {
    return this.waits.get(jobUid) ?? (this.isReadable ? false : undefined);
  }
}
