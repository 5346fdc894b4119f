import type { Runtime, RuntimePod, ObservedPod } from '@tender/executor';
import type { Simulation } from '../engine/simulation.js';
import type { Tenant } from '../oracle/rules.js';

interface Sandbox {
  readonly pod: Tenant;
  /** When its containers have gone, once it has been told to stop. */
  endsAt: number;
}

/** The containers of one lent host. They outlive its executor, and start whatever they are given. */
export class HostRuntime implements Runtime {
  private readonly sandboxes = new Map<string, Sandbox>();

  constructor(
    private readonly sim: Simulation,
    private readonly observer: { onStart(pod: Tenant, beside: Tenant[]): void; onStop(uid: string): void },
  ) {}

  get running(): Tenant[] {
    return [...this.sandboxes.values()].filter(({ endsAt }) => this.sim.now < endsAt).map(({ pod }) => pod);
  }

  losePower(): void {
    this.sandboxes.clear();
  }

  put({ body }: RuntimePod): Promise<void> {
    if (!this.sandboxes.has(body.metadata.uid)) {
      this.observer.onStart(body, this.running);
      this.sandboxes.set(body.metadata.uid, { pod: body, endsAt: Infinity });
    }
    return Promise.resolve();
  }

  stop(uid: string, withinSeconds: number): Promise<void> {
    const { now, dice } = this.sim;
    const sandbox = this.sandboxes.get(uid);
    if (sandbox) {
      this.observer.onStop(uid);
      sandbox.endsAt = Math.min(sandbox.endsAt, now + dice.between(0, withinSeconds * 1000));
    }
    return Promise.resolve();
  }

  forget(uid: string): Promise<void> {
    this.sandboxes.delete(uid);
    return Promise.resolve();
  }

  list(): Promise<ReadonlyMap<string, ObservedPod>> {
    const observedPods = Array.from(this.sandboxes, ([uid, { endsAt }]): [string, ObservedPod] => {
      const runs = this.sim.now < endsAt;
      return [uid, { status: { phase: runs ? 'Running' : 'Failed' }, stopping: runs && endsAt < Infinity }];
    });
    return Promise.resolve(new Map(observedPods));
  }

  logs(): Promise<never> {
    return Promise.reject(new Error('a simulated host has no logs'));
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
