import { realpathSync } from 'node:fs';
import {
  checkHost,
  createSimulatedRuntime,
  describeChanges,
  EXECUTOR_DEFAULTS,
  findUsablePorts,
  formatBytes,
  KILL_MARGIN_MS,
  runExecutor,
  runtimeFolderOf,
  startGuardedRuntime,
} from '@tender/executor';
import { locateProgram } from '@tender/host-os';
import { createLogger, readSettings, shutdownSignal, UsageError } from '@tender/service';
import type { Flags } from '../flags.js';
import { checkSystemd, lendEveryNight, NIGHT } from './every-night.js';
import { guardCommand } from './guard.js';
import { readInvitation } from './invitation-file.js';
import { folderOf } from './loan-folders.js';
import { loanOf } from './loan-of.js';
import { LoanTerm } from './loan-term.js';
import { endOverduePods } from './overdue.js';
import { LEND_SETTINGS } from './settings.js';
import { takeBack } from './take-back.js';
import { thisMachine } from './this-machine.js';

/** For the runtime to end its processes and undo its changes. */
const CLOSE_MS = 30_000;

/** `tender lend`: lends this host until it is interrupted or its time is up. */
export async function lend(flags: Flags): Promise<void> {
  const { takeBack: takeBackSetting, everyNight } = LEND_SETTINGS;
  const mode = readSettings({ takeBack: takeBackSetting, everyNight }, flags, process.env);
  if (mode.takeBack) return takeBack(flags);
  await endOverduePods(flags);
  const env = mode.everyNight ? { ...NIGHT, ...process.env } : process.env;
  const settings = readSettings(LEND_SETTINGS, flags, env);
  const invitation = settings.invite
    ? readInvitation(settings.invite, Date.now())
    : '--invite is needed: the file with what `tender invite NAME` printed';
  const folder = folderOf(settings.dataDir, typeof invitation === 'string' ? '' : invitation.node);
  const { machine, cdiDirs, minFreeDiskBytes } = thisMachine(folder, settings);
  const startedAt = Date.now();
  const { loan: asked, devices, problems, isOutsideHours } = loanOf(settings, machine, startedAt);
  const expiresAt = typeof invitation === 'string' ? 0 : Date.parse(invitation.expiresAt);
  const term = new LoanTerm(folder, settings, asked, startedAt, expiresAt);
  const { loan } = term;
  if (!mode.everyNight && problems.length === 0) {
    if (isOutsideHours)
      return console.log(`not lending now: only from ${settings.from} to ${settings.until}`);
    if (term.note) console.log(term.note);
    if (term.isOver) return;
  }
  if (typeof invitation === 'string') problems.unshift(invitation);
  if (mode.everyNight) problems.push(...checkSystemd());
  if (!loan.simulated)
    problems.push(...(await checkHost({ settings, progress: (line) => console.error(line) })));
  if (typeof invitation === 'string' || problems.length > 0)
    throw new UsageError(['this host cannot be lent:', ...problems].join('\n  - '));

  if (mode.everyNight) {
    const kubelet = loan.simulated ? undefined : await locateProgram('kubelet');
    const programs = { node: process.execPath, bundle: realpathSync(process.argv[1] ?? ''), kubelet };
    await lendEveryNight({ invitation, settings, flags, env, programs });
    return console.log(
      `This host is lent every night from ${settings.from} to ${settings.until}, until the invitation expires at ` +
        `${invitation.expiresAt}. \`journalctl -u tender-lend\` shows what runs.`,
    );
  }

  const log = createLogger(settings.logLevel);
  const changes = [`keep its state in ${folder}`];
  const unchanged =
    machine.disk === (settings.disk ?? machine.disk) ? '' : ': --disk applies from the next loan';
  changes.push(`lend ${formatBytes(machine.disk)} of disk${unchanged}`);
  if (!loan.simulated) changes.push(...describeChanges({ folder: runtimeFolderOf(folder, loan), settings }));
  console.log(['On this host, Tender will:', ...changes].join('\n  - '));

  const leave = new AbortController();
  process.on('SIGUSR2', () => leave.abort());
  const { stopTimeout: stopTimeoutMs, launchGrace: launchGraceMs } = settings;
  await runExecutor({
    invitation,
    loan,
    devices,
    cdiDirs,
    folder,
    createRuntime: (options) =>
      term.begin(log, (deadline) =>
        loan.simulated
          ? createSimulatedRuntime(options)
          : startGuardedRuntime({ ...options, settings }, guardCommand(), deadline),
      ),
    onTakenBack: term.finish,
    findUsablePorts: loan.simulated ? undefined : (held) => findUsablePorts(loan, settings, held),
    log,
    say: (line) => console.log(line),
    signal: shutdownSignal(
      log,
      stopTimeoutMs +
        KILL_MARGIN_MS +
        2 * EXECUTOR_DEFAULTS.releaseWaitMs +
        EXECUTOR_DEFAULTS.logsWaitMs +
        CLOSE_MS,
    ),
    leave: leave.signal,
    stopTimeoutMs,
    launchGraceMs,
    minFreeDiskBytes,
  });
}
