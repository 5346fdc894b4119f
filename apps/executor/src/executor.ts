import { statfs } from 'node:fs/promises';
import { every, msFromNow, msUntil, Notifier, now } from '@tender/async';
import type { Bus } from '@tender/bus';
import { BEAT_INTERVAL_MS, LOG_CHUNK, LOG_DEMAND, WANTED, type WantedSet } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { NEVER } from '@tender/time';
import type { ResolvedOptions } from './options.js';
import { BodyFetcher } from './relay/body-fetcher.js';
import { keepConnected } from './relay/connection.js';
import { LogStreams } from './relay/log-streams.js';
import { Reporter } from './relay/reporter.js';
import type { RuntimeDriver } from './runtime-driver.js';
import type { Runtime } from './runtime.js';
import { saveState, type SavedState } from './state-file.js';
import { describeLoan, describeTaskChanges, printable } from './status-output.js';
import { takeBackTime } from './take-back-time.js';
import type { TaskTable } from './tasks/task-table.js';
import { isOver, uidOf } from './tasks/task.js';

const PORT_CHECK_MS = 5000;
const DISK_CHECK_MS = 5000;
/** A paused host needs this much more than the threshold to go on, so that it does not flap. */
const DISK_RESUME_FACTOR = 1.1;
/** For the runtime to kill what is left, and to see that it has. */
export const KILL_MARGIN_MS = 10_000;
/** A shorter wait is not worth a line for the owner. */
const QUIET_WAIT_MS = 1000;

export interface Parts {
  readonly file: string;
  readonly saved: SavedState;
  readonly table: TaskTable;
  readonly runtime: Runtime;
  readonly driver: RuntimeDriver;
}

/** Connects the task table to the bus, the disk and the clock, for the length of one loan. */
export class Executor {
  private readonly finished = new AbortController();
  private readonly changed = new Notifier();
  private readonly reporter: Reporter;
  private readonly closing: { at: number; stopMs: number };
  private fetcher: BodyFetcher | undefined;
  private logs: LogStreams | undefined;
  private unusableReason: string | undefined;
  private rejection: string | undefined;
  private released = false;
  private relayWantsLogs = false;
  /** The relay has chosen another machine that uses the same invitation. */
  private superseded = false;

  constructor(
    private readonly options: ResolvedOptions,
    private readonly parts: Parts,
  ) {
    const { invitation, loan, log, say, stopTimeoutMs } = options;
    // Once the credential has expired, nobody could be told how the pods ended.
    const until = Math.min(loan.until ?? Infinity, Date.parse(invitation.expiresAt));
    this.closing = takeBackTime(until, stopTimeoutMs, Date.now());
    let shown = parts.saved.tasks;
    this.reporter = new Reporter(parts.saved, {
      table: parts.table,
      loan,
      closesAt: Math.floor(this.closing.at),
      endsAt: options.supervisor ? undefined : until,
      log,
      save: (state) => saveState(parts.file, state),
      onSaved: ({ tasks }) => {
        for (const line of describeTaskChanges(shown, tasks, loan)) say(line);
        shown = tasks;
        this.changed.notify();
        options.supervisor?.onChange();
      },
    });
  }

  async run(): Promise<void> {
    const { leave } = this.options;
    const { signal } = this.finished;
    try {
      await this.start(signal);
      const stopMs = await this.endOfLoan();
      if (leave.aborted) return this.options.say('leaving the pods running for the next `tender lend`');
      await this.takeBack(stopMs);
    } finally {
      this.finished.abort();
      this.logs?.expire(NEVER);
      await this.reporter.flush();
    }
    await this.parts.runtime.close();
    this.options.onTakenBack(this.rejection ? 'rejection' : this.options.signal.aborted ? 'signal' : 'time');
    this.options.say('the host is taken back');
    if (this.rejection && !this.options.supervisor)
      throw new Error(`${this.rejection}. Ask for a new invitation.`);
  }

  private async start(signal: AbortSignal): Promise<void> {
    const { invitation, log, refusalGraceMs, supervisor } = this.options;
    const { driver, table } = this.parts;
    const inherited = table.tasks.filter((task) => task.put && !isOver(task)).length;
    if (inherited > 0) this.options.say(`taking over the pods of an earlier \`tender lend\`: ${inherited}`);
    supervisor?.onStart({
      table,
      wake: () => driver.wake(),
      isConnected: () => !!this.reporter.bus?.connected,
    });
    await this.checkPorts();
    await this.checkDisk();
    if (!(await this.reporter.flush())) throw new Error(`cannot write ${this.parts.file}`);
    void driver.run(() => this.reporter.flush(), signal);
    every(DISK_CHECK_MS, signal, () => void this.checkDisk());
    every(PORT_CHECK_MS, signal, () => void this.checkPorts());
    every(BEAT_INTERVAL_MS, signal, () => {
      this.reporter.beat();
      this.fetcher?.fetchMissing();
      this.logs?.expire(now());
    });
    void keepConnected({
      invitation,
      renewed: supervisor && (() => supervisor.credential()),
      log,
      signal,
      // Before the first connection, and with no pod running, a refused invitation fails at once.
      refusalGraceMs: () => (this.reporter.bus || !table.tasks.every(isOver) ? refusalGraceMs : 0),
      onConnect: (bus) => this.connected(bus, signal),
      onRejected: (why) => {
        this.rejection ??= why;
        this.changed.notify();
      },
      onRetry: (why) => {
        if (!this.reporter.bus) supervisor?.onUnusable(why);
      },
    });
  }

  private connected(bus: Bus, signal: AbortSignal): void {
    const { invitation, loan, log, say, onReady } = this.options;
    const { table, runtime, driver } = this.parts;
    if (bus !== this.reporter.bus) {
      this.reporter.bus = bus;
      this.fetcher = new BodyFetcher(bus, table, { onBody: () => driver.wake(), log, signal });
      this.logs?.expire(NEVER);
      const logs = (this.logs = new LogStreams(
        async (id, logOptions, closed) => {
          const task = table.tasks.find((candidate) => candidate.id === id);
          if (task?.placedAt === undefined) throw new Error('the pod has not started on its host');
          return runtime.logs(uidOf(task), logOptions, closed);
        },
        (chunk) => bus.connection.isClosed() || bus.publish(LOG_CHUNK, chunk),
      ));
      bus.subscribe(WANTED, signal, (set) => this.receive(set));
      bus.subscribe(LOG_DEMAND, signal, (demand) => {
        if (!this.superseded) logs.demand(demand, now());
      });
      if (!table.isClosing && !this.options.supervisor)
        say(describeLoan(invitation.node, loan, table.usablePorts?.length !== 0));
      onReady();
    }
    void this.reporter.flush({ evenUnchanged: true });
  }

  private receive(set: WantedSet): void {
    const { table, driver } = this.parts;
    const isOurs = set.agent === undefined || set.agent === this.parts.saved.agent;
    if (set.agent !== undefined) this.setChosen(isOurs);
    // The relay fails this machine's pods when it switches to another, so they must stop.
    const outcome = table.apply(isOurs ? set : { number: set.number, launches: [], pods: [] }, Date.now());
    if (outcome === 'stale')
      this.options.log.debug(set.number, 'refused a set older than one that was applied');
    else if (isOurs && set.released && table.state === 'gone') this.released = true;
    if (outcome !== 'stale') this.relayWantsLogs = isOurs && !!set.wantsLogs;
    if (set.complaint !== this.unusableReason)
      this.options.say(
        set.complaint ? `the relay says: ${printable(set.complaint)}` : 'the relay is content again',
      );
    this.unusableReason = set.complaint;
    void this.reporter.flush({ evenUnchanged: true });
    this.fetcher?.fetchMissing();
    if (outcome === 'applied') driver.wake();
    this.changed.notify();
  }

  private setChosen(isChosen: boolean): void {
    if (this.superseded === !isChosen) return;
    this.superseded = !isChosen;
    const { say, invitation } = this.options;
    say(
      isChosen
        ? `this machine is now the Node ${invitation.node}`
        : `running no pods while the relay knows another machine as the Node ${invitation.node}`,
    );
  }

  private async checkDisk(): Promise<void> {
    const { folder, minFreeDiskBytes, say, log } = this.options;
    const { table } = this.parts;
    try {
      const { bavail, bsize } = await statfs(folder);
      const low = bavail * bsize < minFreeDiskBytes * (table.pausedBecause ? DISK_RESUME_FACTOR : 1);
      if (low !== !!table.pausedBecause)
        say(low ? `taking no new pods: the disk of ${folder} is nearly full` : 'taking pods again');
      table.pause(low ? 'is low on disk' : undefined);
    } catch (error) {
      log.warn(`cannot tell how full the disk is: ${messageOf(error)}`);
    }
  }

  private async checkPorts(): Promise<void> {
    const { findUsablePorts, log } = this.options;
    const { table } = this.parts;
    const held = table.tasks.flatMap((task) =>
      isOver(task) ? [] : task.ports.map(({ hostPort }) => hostPort),
    );
    await findUsablePorts?.(new Set(held)).then(
      (ranges) => table.setUsablePorts(ranges),
      (error: unknown) => log.warn(`cannot tell which ports are in use: ${messageOf(error)}`),
    );
  }

  /** Waits until the loan must end, and gives the time that pods then have to stop. */
  private async endOfLoan(): Promise<number> {
    const { invitation, loan, signal, leave, stopTimeoutMs, say } = this.options;
    const expiry = Date.parse(invitation.expiresAt);
    const { at, stopMs } = this.closing;
    const interrupted = AbortSignal.any([signal, leave]);
    // The wall clock is read every second, because timers stand still while a machine sleeps.
    while (!interrupted.aborted && !this.rejection && Date.now() < at)
      await this.changed.wait(Math.min(at - Date.now(), 1000), interrupted);
    if (leave.aborted) return 0;
    const timeIsUp = (loan.until ?? Infinity) < expiry ? 'the loan is ending' : 'the invitation is expiring';
    const why = this.rejection ?? (signal.aborted ? undefined : timeIsUp);
    say(`taking the host back${why ? `: ${why}` : ''}`);
    // The machine may have slept through some of the pods' time, or all of it.
    return Math.max(Math.min(stopTimeoutMs, at + stopMs - Date.now()), 0);
  }

  private async takeBack(stopMs: number): Promise<void> {
    const { table, driver } = this.parts;
    const { log, releaseWaitMs, supervisor } = this.options;
    table.takeBack(Date.now() + stopMs);
    void this.reporter.flush();
    driver.wake();
    if (!(await this.waitFor(() => table.state === 'gone', stopMs + KILL_MARGIN_MS))) {
      log.warn('some pods were not seen to stop in time');
      // The cluster replaces a pod as soon as it hears of its end, so all is killed first.
      await this.parts.runtime.kill?.();
      table.abandon(Date.now());
    }
    await this.reporter.flush();
    const reachable = !this.rejection && this.reporter.bus?.connected;
    // A Mesos agent gives its executor no time to spare.
    if (reachable && !supervisor) await this.waitForLogs();
    if (!(await this.waitFor(() => this.released, reachable ? releaseWaitMs : 0)) && table.tasks.length > 0)
      log.warn(
        `the relay has not confirmed how the pods ended${supervisor ? '' : '; the next `tender lend` here tells it'}`,
      );
    // One more round removes the secrets of pods that have just ended, and the pods that the relay has released.
    await driver.finish(releaseWaitMs);
  }

  private async waitForLogs(): Promise<void> {
    const { say, logsWaitMs } = this.options;
    const isDone = () => !this.relayWantsLogs || !!this.rejection;
    if (await this.waitFor(isDone, QUIET_WAIT_MS)) return;
    say(`the pods have stopped; waiting up to ${logsWaitMs / 1000} s for the relay to fetch their logs`);
    await this.waitFor(isDone, logsWaitMs - QUIET_WAIT_MS);
  }

  private async waitFor(condition: () => boolean, ms: number): Promise<boolean> {
    const deadline = msFromNow(ms);
    while (!condition() && now() < deadline)
      await this.changed.wait(Math.min(msUntil(deadline), 1000), this.finished.signal);
    return condition();
  }
}
