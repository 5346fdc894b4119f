import { existsSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { waitUntil } from '@tender/async';
import { FolderInUseError, lockFolder, readVersionedFile, writeVersionedFile } from '@tender/host-os';
import { z } from 'zod';

/** Shared by all executors of a machine. Whoever runs or ends its containers holds this folder's lock. */
export const GUARD_FOLDER = '/run/tender-guard';
export const GUARD_LOG = join(GUARD_FOLDER, 'guard.log');
const RECORD_FILE = join(GUARD_FOLDER, 'runtime.json');
const GUARD_FILE = join(GUARD_FOLDER, 'guard.json');
/** Format 1 has only `folder` of these fields. */
const RECORD_FORMAT = 2;
const GUARD_FORMAT = 1;
/** Long enough for another process to finish cleaning up. */
const LOCK_WAIT_MS = 120_000;

const Process = z.object({ pid: z.int().min(1), birth: z.string() });

/** In milliseconds since 1970: when pods are asked to stop, and when no container may run any more. */
const Deadline = z.object({ closesAt: z.number(), endsAt: z.number() });
export type Deadline = z.infer<typeof Deadline>;

/** The machine's runtime. All that is needed to end it follows from its folder. */
const RuntimeRecord = z.object({
  folder: z.string(),
  /** Without one, the containers end with their executor. */
  deadline: Deadline.optional(),
  executor: Process.optional(),
});
export type RuntimeRecord = z.infer<typeof RuntimeRecord>;

export const readRuntimeRecord = () => readVersionedFile(RECORD_FILE, RECORD_FORMAT, RuntimeRecord);
export const writeRuntimeRecord = (record: RuntimeRecord) =>
  writeVersionedFile(RECORD_FILE, RECORD_FORMAT, record);

/** The guard on duty. A new one names itself here, and the one before it then leaves. */
export const readGuard = () => readVersionedFile(GUARD_FILE, GUARD_FORMAT, Process);
export const writeGuard = (guard: z.infer<typeof Process>) =>
  writeVersionedFile(GUARD_FILE, GUARD_FORMAT, guard);

/** For the holder of the lock, once the runtime has gone. */
export function removeRecords(): void {
  for (const file of [RECORD_FILE, GUARD_FILE, GUARD_LOG]) rmSync(file, { force: true });
}

/** Gives the function that releases the lock, or the id of the process that holds it. */
export function tryLockMachine(): (() => void) | number {
  try {
    const unlock = lockFolder(GUARD_FOLDER);
    return () => {
      unlock();
      if (!existsSync(RECORD_FILE)) removeEmptyFolders();
    };
  } catch (error) {
    if (error instanceof FolderInUseError) return error.pid;
    // The last holder has just removed the folder.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return tryLockMachine();
    throw error;
  }
}

export async function lockMachine(): Promise<() => void> {
  let result = tryLockMachine();
  await waitUntil(
    () => typeof result !== 'number' || typeof (result = tryLockMachine()) !== 'number',
    LOCK_WAIT_MS,
  );
  if (typeof result === 'number')
    throw new Error(`another executor (process ${result}) runs containers on this machine`);
  return result;
}

function removeEmptyFolders(): void {
  try {
    for (const folder of [join(GUARD_FOLDER, 'lock'), GUARD_FOLDER]) rmdirSync(folder);
  } catch {
    // The next holder is there already.
  }
}
