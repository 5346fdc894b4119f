import { existsSync } from 'node:fs';
import { sleep, waitUntil } from '@tender/async';
import { isRoot, isRunning } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import { hasProcesses, moveToCgroup, processesInCgroup, removeCgroup } from '../host/cgroups.js';
import { tearDownHost } from '../host/host-setup.js';
import { findSystemTools } from '../host/programs.js';
import { layoutOf, type Layout } from '../layout.js';
import { hasEnded } from '../pods/pod-record.js';
import { PodStore } from '../pods/pod-store.js';
import { killTimeOf } from './guard-action.js';
import { lockMachine, readGuard, readRuntimeRecord, removeRecords } from './runtime-record.js';

const POLL_MS = 100;
const GUARD_GONE_WITHIN_MS = 5000;

/**
 * Ends the runtime that a dead executor left in the folder, and undoes its changes to the host. Its pods get
 * `stopMs` to stop, but not past the deadline. The caller holds the machine's lock.
 */
export async function endRuntime(folder: string, stopMs: number, log: Logger): Promise<void> {
  const layout = layoutOf(folder);
  const deadline = readRuntimeRecord()?.deadline;
  const killAt = Math.min(Date.now() + stopMs, deadline ? killTimeOf(deadline) : Infinity);
  if (existsSync(layout.marker) && Date.now() < killAt)
    await stopPods(layout, killAt).catch((error: unknown) =>
      log.warn(`could not stop the pods in order: ${messageOf(error)}`),
    );
  await tearDownHost(layout, findSystemTools());
  await dismissGuard(layout, log);
}

/** Ends what a dead executor left in this runtime folder, or by default in the machine's. */
export async function clearLeftovers(log: Logger, only?: { folder: string; stopMs: number }): Promise<void> {
  const isAnother = () => !!only && (readRuntimeRecord()?.folder ?? only.folder) !== only.folder;
  if (isAnother()) return;
  const unlock = await lockMachine();
  try {
    const folder = only?.folder ?? readRuntimeRecord()?.folder;
    if (folder && !isAnother()) await endRuntime(folder, only?.stopMs ?? 0, log);
  } finally {
    unlock();
  }
}

/** Whether a runtime has left anything, also on the disk before a reboot. */
export function hasLeftovers(folder: string): boolean {
  const { run, disk } = layoutOf(folder);
  return existsSync(run) || existsSync(disk) || (isRoot() && isRecorded(folder));
}

const isRecorded = (folder: string) => readRuntimeRecord()?.folder === folder;

/** The kubelet that was left running does it, and ends each pod's sandbox last. */
async function stopPods(layout: Layout, killAt: number): Promise<void> {
  const store = new PodStore(layout);
  const seconds = Math.floor((killAt - Date.now()) / 1000);
  for (const record of store.records.values()) if (!hasEnded(record)) store.stop(record, Date.now(), seconds);
  while (Date.now() < killAt && hasProcesses(layout.cgroup)) await sleep(POLL_MS);
}

/** Removes the guard and the records. The caller holds the machine's lock, and may be that guard. */
export async function dismissGuard({ guardCgroup }: Layout, log: Logger): Promise<void> {
  const guard = readGuard();
  if (guard && guard.pid !== process.pid && isRunning(guard)) {
    process.kill(guard.pid, 'SIGKILL');
    await waitUntil(() => !isRunning(guard), GUARD_GONE_WITHIN_MS);
  }
  removeRecords();
  try {
    if (processesInCgroup(guardCgroup).includes(process.pid)) moveToCgroup('', process.pid);
    removeCgroup(guardCgroup);
  } catch (error) {
    log.debug({ err: error }, "the guard's cgroup is still in use, and stays for the next guard");
  }
}
