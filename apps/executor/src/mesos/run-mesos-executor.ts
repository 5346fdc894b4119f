import { randomUUID } from 'node:crypto';
import { aborted, dateOf, msUntil, Notifier, now, sleep } from '@tender/async';
import { MESOS_LOAN_END } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { AgentClient, MesosHttpError, type ExecutorEnvironment } from '@tender/mesos';
import type { Logger } from '@tender/service';
import { NEVER } from '@tender/time';
import { EXECUTOR_DEFAULTS, type ExecutorOptions } from '../options.js';
import { runExecutor } from '../run-executor.js';
import type { SupervisedExecutor } from '../supervisor.js';
import type { Grants } from '../tasks/grants.js';
import { ExecutorState, type Shutdown } from './executor-state.js';
import type { Assignment } from './task-data.js';

const TICK_MS = 250;
/** Also for subscribing: the agent is on this machine, and a restarted one waits only 2 s. */
const RETRY_MS = 200;
/** The fraction of the agent's grace period that may be spent waiting for the relay's answer. */
const RELEASE_SHARE = 0.1;

export type HostOptions = Pick<
  ExecutorOptions,
  'loan' | 'devices' | 'cdiDirs' | 'folder' | 'createRuntime' | 'minFreeDiskBytes' | 'log'
> &
  Pick<Grants, 'allocatedDevices'>;

export interface MesosExecutorOptions {
  readonly environment: ExecutorEnvironment;
  /** Called for the first valid task. If it throws, the tasks fail with its message. */
  readonly prepareHost: (assignment: Assignment) => Promise<HostOptions>;
  readonly idleTimeoutMs: number;
  readonly launchGraceMs: number;
  readonly stopTimeoutMs: number;
  /** Anyone may read it through the agent. What concerns pods goes to the host's own. */
  readonly log: Logger;
  /** Acts as a SHUTDOWN. */
  readonly signal: AbortSignal;
}

/** Serves a Mesos agent until it is time to exit. It rejects if that is for a failure. */
export async function runMesosExecutor(options: MesosExecutorOptions): Promise<void> {
  const shutdown = await new MesosExecutor(options).run();
  if (shutdown?.failed) throw new Error(shutdown.fault.message);
}

/** Connects the state machine to the agent, the clock and the executor that runs the pods. */
class MesosExecutor {
  private readonly state: ExecutorState;
  private readonly agent: AgentClient;
  private readonly changed = new Notifier();
  private readonly takeBack = new AbortController();
  private readonly finished = new AbortController();
  private serving: Promise<void> | undefined;
  private pods: SupervisedExecutor | undefined;
  private hadNats = false;
  private appliedShutdown: Shutdown | undefined;
  private lastWarning: string | undefined;

  constructor(private readonly options: MesosExecutorOptions) {
    const newUuid = () => Buffer.from(randomUUID().replaceAll('-', ''), 'hex').toString('base64');
    this.state = new ExecutorState({ ...options, ...options.environment, newUuid }, now());
    this.agent = new AgentClient(options.environment);
  }

  async run(): Promise<Shutdown | undefined> {
    const { state, finished } = this;
    void aborted(this.options.signal).then(() => {
      state.shutDown('the executor was sent a signal to stop', now());
      this.sync();
    });
    void this.staySubscribed(finished.signal);
    void this.sendUpdates(finished.signal);
    while (!state.mayExit(now())) {
      await this.changed.wait(Math.min(TICK_MS, msUntil(state.shutdown?.exitBy ?? NEVER)), finished.signal);
      state.tick(now());
      this.sync();
    }
    finished.abort();
    await this.agent.close();
    return state.shutdown;
  }

  /** Carries changes between the state machine and the executor that runs the pods. */
  private sync(): void {
    const { state, pods } = this;
    if (state.assignment) this.serving ??= this.servePods(state.assignment);
    if (state.shutdown && state.shutdown !== this.appliedShutdown) this.beginShutdown(state.shutdown);
    // An abandoned task's containers may run until the runtime is closed, so its end is not reported yet.
    if (pods && !pods.table.hasAbandoned) state.tasks.observe(pods.table.tasks);
    this.changed.notify();
  }

  private beginShutdown(shutdown: Shutdown): void {
    if (!this.appliedShutdown) this.options.log.info(`leaving: ${shutdown.fault.message}`);
    this.appliedShutdown = shutdown;
    this.pods?.table.takeBack(dateOf(shutdown.stopPodsBy).getTime(), shutdown.fault);
    this.pods?.wake();
    this.takeBack.abort();
  }

  private async servePods(assignment: Assignment): Promise<void> {
    const { prepareHost, environment, log, launchGraceMs, stopTimeoutMs } = this.options;
    const { state } = this;
    try {
      const { allocatedDevices, ...host } = await prepareHost(assignment);
      state.tasks.allocatedDevices = allocatedDevices;
      await runExecutor({
        ...host,
        invitation: { ...assignment.invitation, expiresAt: MESOS_LOAN_END },
        launchGraceMs,
        stopTimeoutMs,
        releaseWaitMs: Math.min(EXECUTOR_DEFAULTS.releaseWaitMs, environment.shutdownGraceMs * RELEASE_SHARE),
        signal: this.takeBack.signal,
        onReady: () => (this.hadNats = true),
        supervisor: {
          agent: assignment.agent,
          // The time in microseconds, which exceeds any revision that an earlier executor can have reached.
          revision: Date.now() * 1000,
          grants: state.tasks,
          credential: () => (state.assignment ?? assignment).invitation,
          onStart: (pods) => (this.pods = pods),
          onChange: () => this.sync(),
          onUnusable: (why) => {
            state.fail(why, now());
            this.sync();
          },
        },
      });
    } catch (error) {
      log.error(messageOf(error));
      state.fail(messageOf(error), now());
    }
    state.podsGone(now());
    this.sync();
  }

  private async staySubscribed(signal: AbortSignal): Promise<void> {
    const { environment } = this.options;
    const { state } = this;
    for (;;) {
      const why = await this.listen(signal).then(() => 'the agent ended the stream', messageOf);
      if (signal.aborted) return;
      this.warnOnce(`not subscribed to the agent: ${why}`);
      state.disconnected(why, now());
      this.sync();
      if (!environment.recovery) return;
      await sleep(Math.min(RETRY_MS, environment.recovery.maxBackoffMs), signal);
    }
  }

  private async listen(signal: AbortSignal): Promise<void> {
    const { log } = this.options;
    const { state } = this;
    for await (const event of this.agent.subscribe(state.outbox.unacknowledged, signal, (problem) =>
      log.warn(problem),
    )) {
      const hasLostNats = this.hadNats && !this.pods?.isConnected();
      const problem = state.receive(event, { now: now(), wallMs: Date.now(), hasLostNats });
      if (problem) log.warn(problem);
      if (event.type === 'SUBSCRIBED') {
        log.info('subscribed to the agent');
        this.lastWarning = undefined;
      }
      if (event.type !== 'ACKNOWLEDGED') this.pods?.wake();
      this.sync();
    }
  }

  /** One at a time, so that a task's updates arrive in order. */
  private async sendUpdates(signal: AbortSignal): Promise<void> {
    const { outbox } = this.state;
    while (!signal.aborted) {
      const update = this.state.isSubscribed ? outbox.next : undefined;
      if (!update) {
        await this.changed.wait(TICK_MS, signal);
        continue;
      }
      try {
        await this.agent.update(update);
        outbox.sent(update.uuid);
      } catch (error) {
        if (signal.aborted) return;
        this.warnOnce(`could not send ${update.state} of ${update.task_id.value}: ${messageOf(error)}`);
        // The agent will never take it, and it must not hold up the rest.
        if (error instanceof MesosHttpError && error.status === 400) outbox.settle(update.uuid);
        else await sleep(RETRY_MS, signal);
      }
    }
  }

  private warnOnce(line: string): void {
    if (line !== this.lastWarning) this.options.log.warn(line);
    this.lastWarning = line;
  }
}
