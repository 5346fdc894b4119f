import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Socket } from 'node:net';
import { waitUntil } from '@tender/async';
import { Loan } from '@tender/contracts';
import { FolderInUseError, lockFolder, readVersionedFile, writeJsonFile } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import { z } from 'zod';
import type { Runtime } from '../runtime.js';
import { moveToCgroup, processesInCgroup, removeCgroup } from './host/cgroups.js';
import { tearDownHost } from './host/host-setup.js';
import { gatherPrograms } from './host/programs.js';
import { startKubeletRuntime } from './kubelet-runtime.js';
import { layoutOf } from './layout.js';
import type { KubeletOptions } from './settings.js';

/** Shared by all executors of a machine, whereas each has a sandbox of its own. */
const FOLDER = '/run/tender-guard';
const RECORD_FILE = join(FOLDER, 'runtime.json');
const CGROUP = 'tender-guard';
const FORMAT = 1;
/** Long enough for another process to finish cleaning up. */
const LOCK_WAIT_MS = 45_000;

/**
 * The first line lets it fork, so that it is no descendant of the executor. The second dismisses it. The end of
 * the pipe without that line means that the executor is dead.
 */
const GUARD_SCRIPT = 'read _ <&3 && { (read _ <&3 || exec "$@") & }';

/** What is needed to take over a dead executor's runtime. */
const RuntimeRecord = z.object({
  format: z.literal(FORMAT),
  folder: z.string(),
  node: z.string(),
  loan: Loan,
  settings: z.object({
    podNetwork: z.enum(['nat', 'host-only']),
    cniDir: z.string().optional(),
    sandboxImage: z.string().optional(),
    maxProcesses: z.int(),
  }),
});

/**
 * A kubelet runtime whose containers end with this process, however it ends. If it dies, a guard runs the command,
 * which must call `clearLeftovers`. If the guard dies too, the next such runtime clears them before it starts.
 */
export async function startGuardedRuntime(
  options: KubeletOptions,
  cleanUpCommand: readonly string[],
): Promise<Runtime> {
  const { folder, node, loan, settings, log } = options;
  const unlock = await lock();
  await removePreviousRuntime(log);
  writeJsonFile(RECORD_FILE, RuntimeRecord.parse({ format: FORMAT, folder, node, loan, settings }));
  const dismissGuard = await startGuard(cleanUpCommand, log);
  const runtime = await startKubeletRuntime(options);
  return {
    put: (pod) => runtime.put(pod),
    stop: (uid, withinSeconds) => runtime.stop(uid, withinSeconds),
    forget: (uid) => runtime.forget(uid),
    list: () => runtime.list(),
    logs: (uid, logOptions, signal) => runtime.logs(uid, logOptions, signal),
    close: async () => {
      await runtime.close();
      rmSync(RECORD_FILE);
      await dismissGuard();
      unlock();
    },
  };
}

/** Ends the containers of an executor that has died, and undoes its changes to the host. */
export async function clearLeftovers(log: Logger): Promise<void> {
  const unlock = await lock();
  try {
    await removePreviousRuntime(log);
    if (processesInCgroup(CGROUP).includes(process.pid)) moveToCgroup('', process.pid);
    removeGuardCgroup(log);
  } finally {
    unlock();
  }
}

function removeGuardCgroup(log: Logger): void {
  try {
    removeCgroup(CGROUP);
  } catch (error) {
    log.debug({ err: error }, "the guard's cgroup is still in use, and stays for the next guard");
  }
}

async function lock(): Promise<() => void> {
  let unlock: (() => void) | undefined;
  let holder = 0;
  await waitUntil(() => {
    try {
      unlock = lockFolder(FOLDER);
    } catch (error) {
      if (!(error instanceof FolderInUseError)) throw error;
      holder = error.pid;
    }
    return !!unlock;
  }, LOCK_WAIT_MS);
  if (!unlock) throw new Error(`another executor (process ${holder}) runs containers on this machine`);
  return unlock;
}

async function removePreviousRuntime(log: Logger): Promise<void> {
  const record = readVersionedFile(RECORD_FILE, FORMAT, RuntimeRecord);
  if (!record) return;
  const { cniDir, sandboxImage } = record.settings;
  const settings = { ...record.settings, cniDir, sandboxImage, imageArchives: undefined, allowNetwork: [] };
  const layout = layoutOf(record.folder);
  log.info(`ending what a dead executor left in ${record.folder}`);
  // Only the kubelet's own teardown removes a pod's NAT rules, so it is tried before everything is killed.
  if (existsSync(layout.marker)) {
    await startKubeletRuntime({ ...record, settings, log, onChange: () => undefined })
      .then((runtime) => runtime.close())
      .catch((error: unknown) => log.warn(`could not stop its pods in order: ${messageOf(error)}`));
  }
  await tearDownHost(layout, await gatherPrograms(settings));
  rmSync(RECORD_FILE);
}

/** Returns the function that dismisses the guard. */
async function startGuard(command: readonly string[], log: Logger): Promise<() => Promise<void>> {
  const guard = spawn('/bin/sh', ['-c', GUARD_SCRIPT, 'tender-guard', ...command], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  await once(guard, 'spawn');
  const pipe = (guard.stdio[3] as Socket).resume();
  const closed = new Promise((resolve) => pipe.on('close', resolve));
  pipe.on('error', (error) => log.warn(`lost the guard: ${error.message}`));
  try {
    // Mesos kills all that is in a dead executor's cgroups, and the pods' containers are not in those.
    if (guard.pid) moveToCgroup(CGROUP, guard.pid);
  } catch (error) {
    log.warn(`the guard may be killed together with the executor: ${messageOf(error)}`);
  }
  pipe.write('\n');
  return async () => {
    pipe.write('\n');
    await closed;
    removeGuardCgroup(log);
  };
}
