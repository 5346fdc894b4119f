import { sleep } from '@tender/async';
import { Dice } from '@tender/harness';
import { ignoring, messageOf, podPath, retrying } from '@tender/kube';
import { Audit, NODE_MILLI_CPU } from './audit.js';
import { HOSTS, NODES, type Stage } from './stage.js';
import { PODS_PATH, Witness } from './witness.js';
import { canaryJob, randomJob, type Job, type Pool } from './workload.js';

const TICK_MS = 100;
/** The load asks for this many times the room that there is, so the nodes stay full. */
const DEMAND = 1.75;
const ROOM: Record<Pool, number> = {
  nodes: NODES.length * NODE_MILLI_CPU,
  lent: HOSTS.length * NODE_MILLI_CPU,
};
/** Enough to outlast a restart of the API server. */
const ATTEMPTS = 40;

/** Creates jobs, and deletes each once it has had its room for a while. */
export class Load {
  readonly audit = new Audit();
  /** Each with the time from which it has been whole. */
  private readonly jobs = new Map<Job, number | undefined>();
  private readonly witness: Witness;
  private dice?: Record<Pool, Dice>;
  private readonly counts = { nodes: 0, lent: 0, canary: 0 };

  constructor(private readonly stage: Stage) {
    this.witness = new Witness(stage.kube, this.audit, stage.signal);
    void this.witness.run();
    this.run().catch(stage.fail);
  }

  /** Each pool gets the same jobs in the same order from the same seed, however the run is timed. */
  start(seed: number): void {
    this.dice = { nodes: new Dice(2 * seed), lent: new Dice(2 * seed + 1) };
  }

  /** Stops adding jobs, and waits for the rest. What is left then is lost. */
  async finish(): Promise<void> {
    this.dice = undefined;
    await this.stage.within(() => this.jobs.size === 0);
    this.audit.close();
  }

  /** Creates a pod that fits, and gives the time of its Binding. On a lent host it must also run. */
  async canary(pool: Pool): Promise<number> {
    const name = `canary-${this.counts.canary++}`;
    const job = canaryJob(pool, name);
    await this.submit(job);
    await this.stage.until(`${name} is placed on ${pool === 'lent' ? 'a lent host' : 'a node'}`, () =>
      this.isWhole(job),
    );
    return this.audit.pods.get(name)?.boundAt ?? NaN;
  }

  private async run(): Promise<void> {
    const { signal } = this.stage;
    while (!signal.aborted) {
      await Promise.all([this.retire(), this.fill('nodes'), this.fill('lent')]);
      await sleep(TICK_MS, signal);
    }
  }

  private async fill(pool: Pool): Promise<void> {
    const asked = () =>
      this.jobs
        .keys()
        .reduce((sum, job) => sum + (job.pool === pool ? job.pods.length * job.milliCpuEach : 0), 0);
    while (this.dice && asked() < DEMAND * ROOM[pool])
      await this.submit(randomJob(this.dice[pool], pool, `${pool}-${this.counts[pool]++}`));
  }

  private async submit(job: Job): Promise<void> {
    const { kube, signal } = this.stage;
    this.jobs.set(job, undefined);
    for (const manifest of job.pods) {
      this.audit.expect(manifest.metadata.name, job.milliCpuEach);
      await this.persist(() => kube.create(PODS_PATH, manifest, { signal }).catch(ignoring(409)));
    }
  }

  private async retire(): Promise<void> {
    const { kube, signal } = this.stage;
    for (const [job, since] of this.jobs) {
      if (since === undefined && this.isWhole(job)) this.jobs.set(job, performance.now());
      if (since === undefined || performance.now() < since + job.lifeMs || !this.witness.watching) continue;
      // A lent pod's deletion is the relay's to finish. A node here has no kubelet to do that.
      const options = { gracePeriodSeconds: job.pool === 'lent' ? 1 : 0 };
      for (const { metadata } of job.pods) {
        this.audit.release(metadata.name);
        const self = podPath({ namespace: 'default', name: metadata.name });
        await this.persist(() => kube.delete(self, options, { signal }).catch(ignoring(404)));
      }
      this.jobs.delete(job);
    }
  }

  private isWhole({ pods, pool }: Job): boolean {
    return pods.every(({ metadata }) => {
      const entry = this.audit.pods.get(metadata.name);
      return entry?.over || (pool === 'lent' ? entry?.ran : entry?.node);
    });
  }

  private persist(request: () => Promise<unknown>): Promise<unknown> {
    // An API server that is starting refuses pods until it has read the priority classes.
    const unrefused = () => request().catch((error: unknown) => Promise.reject(new Error(messageOf(error))));
    return retrying(unrefused, { attempts: ATTEMPTS, signal: this.stage.signal });
  }
}
