import { configMapOfRecord, type Loan, type TaskReport } from '@tender/contracts';
import { runExecutor } from '@tender/executor';
import { messageOf } from '@tender/kube';
import { Process } from '../engine/simulation.js';
import { DISK } from '../fakes/machine.js';
import { Custody } from '../oracle/custody.js';
import type { Room } from '../oracle/rules.js';
import type { Safety } from '../oracle/safety.js';
import { SCHEDULER, type World } from '../world.js';
import { HostRuntime } from './host-runtime.js';
import { HOST_PORTS } from './pod-shapes.js';

/** An invited machine, with the real executor on it. */
export class LentHost {
  readonly runtime: HostRuntime;
  /** Absent while the host is away. */
  executor?: { readonly process: Process; readonly takeBack: AbortController };
  /** How long it stays away after its executor next ends. */
  awayMs = 0;
  private readonly custody: Custody;
  private readonly loan: Loan;
  private readonly terms;
  private starts = 0;

  constructor(
    private readonly world: World,
    readonly name: string,
    room: Room,
    safety: Safety,
  ) {
    const custody = (this.custody = new Custody(world, name, () => !!this.executor?.takeBack.signal.aborted));
    this.runtime = new HostRuntime(world.sim, {
      onStart(pod, beside) {
        safety.checkStart(name, pod, beside);
        custody.checkStart(pod);
      },
      onStop: (uid) => custody.checkStop(uid),
    });
    this.loan = {
      resources: { ...room },
      ports: { from: Math.min(...HOST_PORTS), to: Math.max(...HOST_PORTS) },
      labels: {},
      allows: [],
      simulated: true,
      architecture: 'amd64',
    };
    this.terms = {
      format: 1,
      schedulerName: SCHEDULER,
      node: name,
      expiresAt: '2031-01-01T00:00:00Z',
    } as const;
    const { metadata, data } = configMapOfRecord({ ...this.terms, user: name });
    world.store.create('configmaps', { metadata: { ...metadata, namespace: 'kube-system' }, data });
    this.lend();
  }

  /** The tasks that the executor has on disk. */
  get tasks(): TaskReport[] {
    const text = this.world.disk.get(`${DISK}/${this.name}/executor.json`);
    return text ? (JSON.parse(text) as { tasks: TaskReport[] }).tasks : [];
  }

  losePower(): void {
    this.custody.excuseAll();
    this.runtime.losePower();
  }

  private lend(): void {
    const { sim, weather } = this.world;
    const process = new Process(`${this.name}-${this.starts++}`, 'executor');
    const takeBack = new AbortController();
    this.executor = { process, takeBack };
    process.onDeath.push(() => {
      if (takeBack.signal.aborted) this.custody.excuseAll();
      this.executor = undefined;
      if (this.awayMs < Infinity) sim.after(weather.holdUp(this.awayMs), sim.world, () => this.lend());
    });
    sim.after(weather.latency(), process, () => {
      runExecutor({
        invitation: { ...this.terms, nats: { url: '', jwt: '', seed: '' } },
        loan: this.loan,
        folder: `${DISK}/${this.name}`,
        createRuntime: () => this.runtime,
        log: this.world.log,
        signal: takeBack.signal,
        stopTimeoutMs: 2000,
      }).then(
        () => sim.kill(process),
        (error: unknown) => sim.fail('exit', `${process.name}: ${messageOf(error)}`),
      );
    });
  }
}
