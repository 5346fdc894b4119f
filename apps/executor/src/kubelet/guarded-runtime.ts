import { existsSync } from 'node:fs';
import { sleep } from '@tender/async';
import { identify } from '@tender/host-os';
import { messageOf } from '@tender/kube';
import type { Logger } from '@tender/service';
import type { Runtime } from '../runtime.js';
import { dismissGuard, endRuntime } from './guard/end-runtime.js';
import { lockMachine, readRuntimeRecord, writeRuntimeRecord, type Deadline } from './guard/runtime-record.js';
import { hasGuard, startGuard, type GuardCommand } from './guard/start-guard.js';
import { startKubeletRuntime } from './kubelet-runtime.js';
import { layoutOf } from './layout.js';
import type { KubeletOptions } from './settings.js';

const CHECK_GUARD_MS = 1000;
const RETRY_GUARD_MS = 30_000;

/**
 * A kubelet runtime with a guard process. With a deadline, its containers outlive this process for a successor to
 * take over, but not the deadline. Without one, they end with this process, however it ends.
 */
export async function startGuardedRuntime(
  options: KubeletOptions,
  command: GuardCommand,
  deadline?: Deadline,
): Promise<Runtime> {
  const { folder, log } = options;
  const layout = layoutOf(folder);
  refuseIfLent(folder);
  const unlock = await lockMachine();
  let runtime: Runtime;
  try {
    refuseIfLent(folder);
    const previous = readRuntimeRecord();
    if (previous && !(deadline && previous.deadline && Date.now() < previous.deadline.endsAt)) {
      log.info(`ending what a dead executor left in ${previous.folder}`);
      await endRuntime(previous.folder, 0, log);
    }
    writeRuntimeRecord({ folder, deadline, executor: identify(process.pid) });
    await startGuard(command);
    runtime = await startKubeletRuntime(options);
  } catch (error) {
    // Pods that were taken over keep running, and keep their guard.
    if (readRuntimeRecord()?.folder === folder && !existsSync(layout.run)) await dismissGuard(layout, log);
    unlock();
    throw error;
  }
  const closed = new AbortController();
  const guarding = keepGuarded(command, log, closed.signal);
  return {
    put: (pod) => runtime.put(pod),
    stop: (uid, withinSeconds) => runtime.stop(uid, withinSeconds),
    forget: (uid) => runtime.forget(uid),
    list: () => runtime.list(),
    logs: (uid, logOptions, signal) => runtime.logs(uid, logOptions, signal),
    kill: async () => runtime.kill?.(),
    close: async () => {
      await runtime.close();
      closed.abort();
      await guarding;
      await dismissGuard(layout, log);
      unlock();
    },
  };
}

function refuseIfLent(folder: string): void {
  const other = readRuntimeRecord();
  if (other?.deadline && other.folder !== folder && Date.now() < other.deadline.endsAt)
    throw new Error(
      `This host is lent already, from ${other.folder}. \`tender lend --take-back\` ends that loan.`,
    );
}

async function keepGuarded(command: GuardCommand, log: Logger, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      if (!hasGuard()) {
        log.warn('the guard has ended, and is started again');
        await startGuard(command);
      }
      await sleep(CHECK_GUARD_MS, signal);
    } catch (error) {
      log.error(messageOf(error));
      await sleep(RETRY_GUARD_MS, signal);
    }
  }
}
