import { rm } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import type { Logger } from '@tender/service';
import { clearLeftovers, hasLeftovers } from './kubelet/guard/end-runtime.js';
import { runtimeFolderOf } from './run-executor.js';
import { readState, saveState, stateFileOf } from './state-file.js';
import { TaskTable } from './tasks/task-table.js';
import { isOver } from './tasks/task.js';

/** The table only ends tasks here, and so never looks at what is lent. */
const NOTHING_LENT = {
  loan: {
    resources: {},
    ports: { from: 1, to: 1 },
    labels: {},
    allows: [],
    simulated: true,
    architecture: '',
  },
  devices: {},
  launchGraceMs: 0,
  stopTimeoutMs: 0,
};

/** What the executor that last used the folder has there. */
export function leftoversIn(folder: string) {
  const saved = readState(stateFileOf(folder));
  const pods = saved?.tasks.filter((task) => !isOver(task)).length ?? 0;
  const hasRuntime = existsSync(folder) && hasLeftovers(runtimeFolderOf(folder, { simulated: false }));
  return { pods, hasRuntime, simulated: saved?.owner.simulated };
}

/**
 * Takes the host back in a dead executor's place. Its pods get `stopMs` to stop, and are saved as taken back,
 * for the next executor to report. The caller holds the folder's lock.
 */
export async function endLeftovers(folder: string, stopMs: number, log: Logger): Promise<void> {
  // First, so that a pod that exits with 0 on SIGTERM never counts as done, even if this is interrupted.
  await updateTasks(folder, log, (table) => table.observe(undefined, Date.now()));
  const real = runtimeFolderOf(folder, { simulated: false });
  if (hasLeftovers(real)) await clearLeftovers(log, { folder: real, stopMs });
  await rm(runtimeFolderOf(folder, { simulated: true }), { recursive: true, force: true });
  await updateTasks(folder, log, (table) => table.abandon(Date.now()));
}

async function updateTasks(folder: string, log: Logger, update: (table: TaskTable) => void): Promise<void> {
  try {
    const file = stateFileOf(folder);
    const saved = readState(file);
    if (!saved || saved.tasks.every(isOver)) return;
    const table = new TaskTable(NOTHING_LENT, saved);
    table.takeBack(Date.now());
    update(table);
    await saveState(file, { ...saved, revision: saved.revision + 2, tasks: [...table.tasks] });
  } catch (error) {
    // A full disk or a damaged file must not keep containers running.
    log.warn({ err: error }, 'cannot note that the pods were taken back');
  }
}
