import { writeFileSync } from 'node:fs';
import { sleep } from '@tender/async';
import { identify, isRunning, lockHolder } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import { hasProcesses, moveToCgroup } from '../host/cgroups.js';
import { killEverything } from '../host/host-setup.js';
import { layoutOf } from '../layout.js';
import { endRuntime } from './end-runtime.js';
import { guardActionOf } from './guard-action.js';
import {
  GUARD_FOLDER,
  readGuard,
  readRuntimeRecord,
  tryLockMachine,
  writeGuard,
  type RuntimeRecord,
} from './runtime-record.js';

/** The wall clock is read this often, because timers stand still while a machine sleeps. */
const TICK_MS = 250;

/**
 * Ends the machine's containers when their time is up, whatever has become of their executor. All its code is
 * in memory, so it does not matter if Tender or Node is upgraded or removed meanwhile.
 */
export async function runGuard(log: Logger): Promise<void> {
  const self = identify(process.pid);
  let record = readRuntimeRecord();
  if (!self || !record) return log.info('no containers need a guard');
  outliveExecutor(layoutOf(record.folder).guardCgroup, log);
  let isDismissed = false;
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => (isDismissed = true));
  // These are meant for the executor, by whoever signals every Tender.
  for (const signal of ['SIGHUP', 'SIGUSR2'] as const) process.on(signal, () => undefined);
  writeGuard(self);

  for (let lastProblem = ''; ; await sleep(TICK_MS)) {
    try {
      // After an upgrade the files may be of a format that only the next guard reads.
      if (attempt(readGuard, self)?.pid !== self.pid) return;
      record = attempt(readRuntimeRecord, record);
      if (!record) return;
      await act(record, isDismissed, log);
    } catch (error) {
      if (messageOf(error) !== lastProblem) log.error((lastProblem = messageOf(error)));
    }
  }
}

/** Containers without an executor are ended at once if the guard is told to go, or if their firewall has gone. */
async function act({ folder, deadline, executor }: RuntimeRecord, isDismissed: boolean, log: Logger) {
  const layout = layoutOf(folder);
  const isTended = lockHolder(GUARD_FOLDER) !== undefined;
  const isUnsafe = !isTended && (isDismissed || !hasProcesses(layout.firewallCgroup));
  const action = guardActionOf(isUnsafe ? undefined : deadline, isTended, Date.now());
  // An executor that has ended its pods in time is left to clean up.
  if (action === 'wait' || (action === 'kill-containers' && !hasProcesses(layout.cgroup))) return;
  if (action === 'kill-executor' && executor && isRunning(executor)) process.kill(executor.pid, 'SIGKILL');
  if (action !== 'end-runtime') return killEverything(layout);

  const unlock = tryLockMachine();
  if (typeof unlock === 'number') return;
  try {
    // Another executor may have come and gone since the record was read.
    if (attempt(readRuntimeRecord, { folder })?.folder === folder)
      await endRuntime(folder, deadline && !isUnsafe ? Infinity : 0, log);
  } finally {
    unlock();
  }
}

function outliveExecutor(cgroup: string, log: Logger): void {
  process.title = 'tender-guard';
  try {
    // Mesos and systemd kill all that is in an executor's cgroups, and the pods' containers are not in those.
    moveToCgroup(cgroup, process.pid);
    writeFileSync('/proc/self/oom_score_adj', '-1000');
  } catch (error) {
    log.warn(`the guard may be killed together with the executor: ${messageOf(error)}`);
  }
}

function attempt<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}
