import { existsSync } from 'node:fs';
import { waitUntil } from '@tender/async';
import {
  createSimulatedRuntime,
  endLeftovers,
  EXECUTOR_DEFAULTS,
  hasAnyRuntime,
  leftoversIn,
  runExecutor,
} from '@tender/executor';
import { FolderInUseError, isRoot, lockFolder, lockHolder, orUndefined } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import { createLogger, readSettings, UsageError, type Logger } from '@tender/service';
import type { Flags } from '../flags.js';
import { readInvitation } from './invitation-file.js';
import {
  folderOf,
  loanFolders,
  realLoanFolder,
  removePointer,
  UNIT_VARIABLE,
  unitOf,
} from './loan-folders.js';
import { readLoanRecord, removeLoanRecord, type LoanRecord } from './loan-record.js';
import { LEND_SETTINGS } from './settings.js';
import { systemctl } from './systemctl.js';

/** Beyond its pods' time. An executor that works has given up by itself before that. */
const EXIT_WITHIN_MS = 120_000;
const KILLED_WITHIN_MS = 10_000;
const CONNECT_WITHIN_MS = 10_000;

/** `tender lend --take-back`: ends every loan of this host that the user may end. */
export async function takeBack(flags: Flags): Promise<void> {
  // A mistake in any other setting must not keep the owner from the host.
  const { dataDir: dataDirSetting, simulate: simulateSetting, logLevel: logLevelSetting } = LEND_SETTINGS;
  const table = { dataDir: dataDirSetting, simulate: simulateSetting, logLevel: logLevelSetting };
  const { dataDir, simulate, logLevel } = readSettings(table, flags, process.env);
  const log = createLogger(logLevel);
  // Another take-back would take this one for an executor, as it holds the same lock.
  process.on('SIGTERM', () => undefined);

  const failures: string[] = [];
  let wasLent = false;
  for (const folder of dataDir ? [folderOf(dataDir, '')] : loanFolders()) {
    if (simulate && !orUndefined(() => leftoversIn(folder).simulated)) continue;
    await endLoan(folder, log).then(
      (ended) => (wasLent ||= ended),
      (error: unknown) => failures.push(`cannot end the loan in ${folder}: ${messageOf(error)}`),
    );
  }
  if (failures.length > 0) throw new Error(failures.join('\n'));
  if (!simulate && !dataDir && hasAnyRuntime())
    throw new UsageError(
      isRoot()
        ? "this host still runs containers, of Mesos or of an older Tender: name that loan's --data-dir"
        : 'this host runs containers for a cluster, and only root can end them: use sudo',
    );
  console.log(wasLent ? 'the host is taken back' : `nothing is lent${dataDir ? ` from ${dataDir}` : ''}`);
}

/** Gives whether anything was lent. */
async function endLoan(folder: string, log: Logger): Promise<boolean> {
  if (!existsSync(folder) && folder !== realLoanFolder()) return false;
  const record = orUndefined(() => readLoanRecord(folder));
  const stopMs = record?.stopTimeoutMs ?? EXECUTOR_DEFAULTS.stopTimeoutMs;
  const hadExecutor = lockHolder(folder) !== undefined;
  const { pods, hasRuntime } = leftoversOrUnknown(folder);
  const wasLent = hadExecutor || pods > 0 || hasRuntime;
  if (wasLent) console.log(`ending the loan in ${folder}; its pods get up to ${stopMs / 1000} s to stop`);

  // systemd would start an executor that has crashed again.
  const unit = unitOf(folder);
  if (unit && !process.env[UNIT_VARIABLE])
    await systemctl('stop', unit).catch((error: unknown) => log.warn(messageOf(error)));

  const unlock = await takeLock(folder, stopMs + EXIT_WITHIN_MS);
  const hasOrphans = leftoversOrUnknown(folder).pods > 0;
  try {
    await endLeftovers(folder, stopMs, log);
    removeLoanRecord(folder);
    removePointer(folder);
  } finally {
    unlock();
  }
  if (hasOrphans && !(await tellCluster(folder, record)))
    console.log('the cluster could not be told how the pods ended; the next `tender lend` here tells it');
  return wasLent;
}

/** The lock may have several holders in turn, such as an executor and then its unit's own take-back. */
async function takeLock(folder: string, withinMs: number): Promise<() => void> {
  for (;;) {
    try {
      return lockFolder(folder);
    } catch (error) {
      if (!(error instanceof FolderInUseError)) throw error;
      await stopHolder(folder, error.pid, withinMs);
    }
  }
}

async function stopHolder(folder: string, pid: number, withinMs: number): Promise<void> {
  const hasLeft = () => lockHolder(folder) !== pid;
  const signal = (name: NodeJS.Signals) => {
    try {
      process.kill(pid, name);
    } catch (error) {
      if (!hasLeft()) throw error;
    }
  };
  signal('SIGTERM');
  // Ctrl-Z may have suspended it.
  signal('SIGCONT');
  if (await waitUntil(hasLeft, withinMs)) return;
  signal('SIGKILL');
  if (!(await waitUntil(hasLeft, KILLED_WITHIN_MS))) throw new Error(`process ${pid} outlived SIGKILL`);
}

/** Pods that must never run twice are replaced only once their host confirms their end, or its loan runs out. */
async function tellCluster(folder: string, record: LoanRecord | undefined): Promise<boolean> {
  if (!record?.invitationFile || Date.now() >= record.endsAt) return false;
  const invitation = readInvitation(record.invitationFile, Date.now());
  if (typeof invitation === 'string') return false;
  const connected = new AbortController();
  const { cpu = 0, memory = 0, pods = 0 } = record.loan.resources;
  // An executor that has no pods to run, and takes the host back as soon as it can say so.
  return runExecutor({
    invitation,
    loan: { ...record.loan, resources: { cpu, memory, pods } },
    folder,
    createRuntime: createSimulatedRuntime,
    log: createLogger('error'),
    say: () => undefined,
    onReady: () => connected.abort(),
    signal: AbortSignal.any([connected.signal, AbortSignal.timeout(CONNECT_WITHIN_MS)]),
  }).then(
    () => connected.signal.aborted,
    () => false,
  );
}

/** A damaged file, or one of a newer format, must not keep the owner from the host. */
const leftoversOrUnknown = (folder: string) =>
  orUndefined(() => leftoversIn(folder)) ?? { pods: 0, hasRuntime: true };
