import { Notifier, sleep } from '@tender/async';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { Runtime } from './runtime.js';
import type { Step, TaskTable } from './tasks/task-table.js';

const POLL_MS = 1000;

/** Makes the runtime match the table. Rounds never overlap, so a list is always newer than the last step. */
export class RuntimeDriver {
  private readonly notifier = new Notifier();
  private readonly ended = new AbortController();
  private woken = false;
  private finishing = false;
  private lastWarning: string | undefined;

  constructor(
    private readonly table: TaskTable,
    private readonly runtime: Runtime,
    private readonly log: Logger,
  ) {}

  wake(): void {
    this.woken = true;
    this.notifier.notify();
  }

  /** `save` gives whether the table is on disk. */
  async run(save: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.woken = false;
      await this.round(save, signal);
      if (this.woken) continue;
      if (this.finishing) break;
      await this.notifier.wait(POLL_MS, signal);
    }
    this.ended.abort();
  }

  /** Ends `run` once there is nothing left to do, and waits at most this long for that. */
  finish(ms: number): Promise<void> {
    this.finishing = true;
    this.wake();
    return sleep(ms, this.ended.signal);
  }

  private async round(save: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
    const observedPods = await this.runtime.list().catch((error) => this.warnOnce('list the pods', error));
    if (signal.aborted) return;
    this.table.observe(observedPods, Date.now());
    const steps = this.table.plan(observedPods, Date.now());
    const saved = await save();
    if (signal.aborted || steps.length === 0) return;
    // What frees room goes first. It also goes on with a full disk, where nothing new may start.
    await Promise.all(steps.filter(({ kind }) => kind !== 'put').map((step) => this.take(step)));
    if (saved) await Promise.all(steps.filter(({ kind }) => kind === 'put').map((step) => this.take(step)));
    if (!signal.aborted) void save();
  }

  private async take(step: Step): Promise<void> {
    try {
      if (step.kind === 'put') await this.runtime.put(step.pod);
      else if (step.kind === 'stop') await this.runtime.stop(step.uid, step.withinSeconds);
      else await this.runtime.forget(step.uid);
      this.table.done(step, undefined, Date.now());
      this.woken = true;
    } catch (error) {
      this.warnOnce(`${step.kind} a pod`, error);
      this.table.done(step, messageOf(error), Date.now());
      this.woken ||= step.kind === 'put';
    }
  }

  private warnOnce(what: string, error: unknown): undefined {
    const lastWarning = `could not ${what}: ${messageOf(error)}`;
    if (lastWarning !== this.lastWarning) this.log.warn(lastWarning);
    this.lastWarning = lastWarning;
  }
}
