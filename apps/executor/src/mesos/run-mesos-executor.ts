import { randomUUID } from 'node:crypto';
import { aborted, Notifier, sleep } from '@tender/async';
import { messageOf } from '@tender/kube';
import { AgentClient, MesosHttpError, type ExecutorEnvironment } from '@tender/mesos';
import { now, type Logger } from '@tender/service';
import { EXECUTOR_DEFAULTS, type ExecutorOptions } from '../options.js';
import type { Overseen } from '../overseer.js';
import { runExecutor } from '../run-executor.js';
import { AgentDuty, type Departure } from './agent-duty.js';
import type { Assignment } from './task-data.js';

const TICK_MS = 250;
/** Also for subscribing: the agent is on this machine, and a restarted one waits only 2 s. */
const RETRY_MS = 200;
/** Of the agent's grace period, how much may go to waiting for the relay's answer. */
const RELEASE_SHARE = 0.1;

export type HostOptions = Pick<
  ExecutorOptions,
  'loan' | 'devices' | 'cdiDirs' | 'folder' | 'createRuntime' | 'minFreeDiskBytes'
>;

export interface MesosExecutorOptions {
  readonly environment: ExecutorEnvironment;
  /** Called for the first valid task. If it throws, the tasks fail with its message. */
  readonly prepareHost: (assignment: Assignment) => Promise<HostOptions>;
  readonly idleTimeoutMs: number;
  readonly launchGraceMs: number;
  readonly stopTimeoutMs: number;
  readonly log: Logger;
  /** Acts as a SHUTDOWN. */
  readonly signal: AbortSignal;
}

/** Serves a Mesos agent until it is time to exit. It rejects if that is for a failure. */
export async function runMesosExecutor(options: MesosExecutorOptions): Promise<void> {
  const departure = await new MesosExecutor(options).run();
  if (departure?.failed) throw new Error(departure.fault.message);
}

/** Joins the duty to the agent, the clock and the executor that runs the pods. */
class MesosExecutor {
  private readonly duty: AgentDuty;
  private readonly agent: AgentClient;
  private readonly news = new Notifier();
  private readonly takeBack = new AbortController();
  private readonly finished = new AbortController();
  private serving: Promise<void> | undefined;
  private pods: Overseen | undefined;
  private hadNats = false;
  private heeded: Departure | undefined;
  private complaint: string | undefined;

  constructor(private readonly options: MesosExecutorOptions) {
    const newUuid = () => Buffer.from(randomUUID().replaceAll('-', ''), 'hex').toString('base64');
    this.duty = new AgentDuty({ ...options, ...options.environment, newUuid }, now());
    this.agent = new AgentClient(options.environment);
  }

  async run(): Promise<Departure | undefined> {
    const { duty, finished } = this;
    void aborted(this.options.signal).then(() => {
      duty.shutDown('the executor was sent a signal to stop', now());
      this.follow();
    });
    void this.staySubscribed(finished.signal);
    void this.sendUpdates(finished.signal);
    while (!duty.mayExit(now())) {
      await this.news.wait(Math.min(TICK_MS, (duty.departure?.exitBy ?? Infinity) - now()), finished.signal);
      duty.tick(now());
      this.follow();
    }
    finished.abort();
    await this.agent.close();
    return duty.departure;
  }

  /** Passes on what either side has decided. */
  private follow(): void {
    const { duty, pods } = this;
    if (duty.assignment) this.serving ??= this.servePods(duty.assignment);
    if (pods?.table.isClosing) duty.leave("the executor's NATS credential is expiring", now());
    if (duty.departure && duty.departure !== this.heeded) this.heed(duty.departure);
    // What the table has given up on may run until the runtime is closed.
    if (pods && !pods.table.hasAbandoned) duty.tasks.observe(pods.table.tasks);
    this.news.notify();
  }

  private heed(departure: Departure): void {
    if (!this.heeded) this.options.log.info(`leaving: ${departure.fault.message}`);
    this.heeded = departure;
    this.pods?.table.takeBack(Date.now() + departure.stopPodsBy - now(), departure.fault);
    this.pods?.wake();
    this.takeBack.abort();
  }

  private async servePods(assignment: Assignment): Promise<void> {
    const { prepareHost, environment, log, launchGraceMs, stopTimeoutMs } = this.options;
    const { duty } = this;
    try {
      await runExecutor({
        ...(await prepareHost(assignment)),
        invitation: assignment.invitation,
        log,
        launchGraceMs,
        stopTimeoutMs,
        releaseWaitMs: Math.min(EXECUTOR_DEFAULTS.releaseWaitMs, environment.shutdownGraceMs * RELEASE_SHARE),
        signal: this.takeBack.signal,
        onReady: () => (this.hadNats = true),
        overseer: {
          agent: assignment.agent,
          // In microseconds, which no earlier executor's changes can have outrun.
          revision: Date.now() * 1000,
          grants: duty.tasks,
          onStart: (pods) => (this.pods = pods),
          onChange: () => this.follow(),
          onUnusable: (why) => {
            duty.fail(why, now());
            this.follow();
          },
        },
      });
    } catch (error) {
      log.error(messageOf(error));
      duty.fail(messageOf(error), now());
    }
    duty.podsGone(now());
    this.follow();
  }

  private async staySubscribed(signal: AbortSignal): Promise<void> {
    const { environment } = this.options;
    const { duty } = this;
    for (;;) {
      const why = await this.listen(signal).then(() => 'the agent ended the stream', messageOf);
      if (signal.aborted) return;
      this.complain(`not subscribed to the agent: ${why}`);
      duty.disconnected(why, now());
      this.follow();
      if (!environment.recovery) return;
      await sleep(Math.min(RETRY_MS, environment.recovery.maxBackoffMs), signal);
    }
  }

  private async listen(signal: AbortSignal): Promise<void> {
    const { log } = this.options;
    const { duty } = this;
    for await (const event of this.agent.subscribe(duty.outbox.unacknowledged, signal, (problem) =>
      log.warn(problem),
    )) {
      const hasLostNats = this.hadNats && !this.pods?.isConnected();
      const problem = duty.receive(event, { now: now(), wallClock: Date.now(), hasLostNats });
      if (problem) log.warn(problem);
      if (event.type === 'SUBSCRIBED') {
        log.info('subscribed to the agent');
        this.complaint = undefined;
      }
      if (event.type !== 'ACKNOWLEDGED') this.pods?.wake();
      this.follow();
    }
  }

  /** One at a time, so that a task's updates arrive in order. */
  private async sendUpdates(signal: AbortSignal): Promise<void> {
    const { outbox } = this.duty;
    while (!signal.aborted) {
      const update = this.duty.isSubscribed ? outbox.next : undefined;
      if (!update) {
        await this.news.wait(TICK_MS, signal);
        continue;
      }
      try {
        await this.agent.update(update);
        outbox.sent(update.uuid);
      } catch (error) {
        if (signal.aborted) return;
        this.complain(`could not send ${update.state} of ${update.task_id.value}: ${messageOf(error)}`);
        // The agent will never take it, and it must not hold up the rest.
        if (error instanceof MesosHttpError && error.status === 400) outbox.settle(update.uuid);
        else await sleep(RETRY_MS, signal);
      }
    }
  }

  private complain(line: string): void {
    if (line !== this.complaint) this.options.log.warn(line);
    this.complaint = line;
  }
}
