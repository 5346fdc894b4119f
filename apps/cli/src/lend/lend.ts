import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import {
  checkHost,
  createSimulatedRuntime,
  describeChanges,
  EXECUTOR_DEFAULTS,
  KILL_MARGIN_MS,
  runExecutor,
  runtimeFolderOf,
  startKubeletRuntime,
} from '@tender/executor';
import { createLogger, readSettings, shutdownSignal, UsageError } from '@tender/service';
import { dataDirOf } from '../data-dir.js';
import type { Flags } from '../flags.js';
import { readInvitation } from './invitation-file.js';
import { loanOf } from './loan-of.js';
import { LEND_SETTINGS, type LendSettings } from './settings.js';
import { thisMachine } from './this-machine.js';

/** For the runtime to end its processes and undo its changes. */
const CLOSE_MS = 30_000;

/** `tender lend`: lends this host until it is interrupted or its time is up. */
export async function lend(flags: Flags): Promise<void> {
  const settings = readSettings(LEND_SETTINGS, flags, process.env);
  const invitation = settings.invite
    ? readInvitation(settings.invite, Date.now())
    : '--invite is needed: the file with what `tender invite NAME` printed';
  const folder = folderOf(settings, typeof invitation === 'string' ? '' : invitation.node);
  const { machine, cdiDirs, minFreeDiskBytes } = thisMachine(folder, settings);
  const { loan, devices, problems } = loanOf(settings, machine, Date.now());
  if (typeof invitation === 'string') problems.unshift(invitation);
  if (!loan.simulated)
    problems.push(...(await checkHost({ settings, progress: (line) => console.error(line) })));
  if (typeof invitation === 'string' || problems.length > 0)
    throw new UsageError(['this host cannot be lent:', ...problems].join('\n  - '));

  const log = createLogger(settings.logLevel);
  const changes = [`keep its state in ${folder}`];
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
    createRuntime: loan.simulated
      ? createSimulatedRuntime
      : (options) => startKubeletRuntime({ ...options, settings }),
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

/** A subfolder of --data-dir, so that `tender up`, which locks the folder itself, can share it. */
function folderOf({ dataDir }: LendSettings, node: string): string {
  if (dataDir) return join(dataDirOf({ dataDir }), 'lend');
  return resolve(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'tender-lend', node);
}
