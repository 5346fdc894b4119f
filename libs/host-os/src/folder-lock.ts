import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from './private-files.js';
import { identify, isRunning, type ProcessIdentity } from './process-identity.js';

const LOCK_FILE_NAME = /^(\d+)_(.+)_[\da-f-]+$/;

export class FolderInUseError extends Error {
  override readonly name = 'FolderInUseError';

  constructor(
    dataDir: string,
    readonly pid: number,
  ) {
    super(`Another Tender (process ${pid}) is using ${dataDir}. Stop it, or use another data folder.`);
  }
}

/**
 * Takes the folder's lock and returns the function that releases it.
 *
 * Each contender creates a file that names its process, and only then looks for others. Of two at once, at
 * least one sees the other, so both may fail but never both succeed. A dead process's file is ignored, so there
 * is no timeout to wait for.
 */
export function lockFolder(dataDir: string): () => void {
  const lockDir = makePrivateFolder(join(dataDir, 'lock'));
  const ours = `${process.pid}_${identify(process.pid)?.birth}_${randomUUID()}`;
  const remove = (lockFile: string) => rmSync(join(lockDir, lockFile), { force: true });
  writeFileSync(join(lockDir, ours), '');

  for (const lockFile of readdirSync(lockDir)) {
    const holder = holderOf(lockFile);
    if (lockFile === ours || !holder) continue;
    if (isRunning(holder)) {
      remove(ours);
      throw new FolderInUseError(dataDir, holder.pid);
    }
    remove(lockFile);
  }
  return () => remove(ours);
}

/** The id of the live process that holds the folder's lock. It writes nothing. */
export function lockHolder(dataDir: string): number | undefined {
  const lockDir = join(dataDir, 'lock');
  const holders = existsSync(lockDir) ? readdirSync(lockDir).map(holderOf) : [];
  return holders.find((holder) => holder && isRunning(holder))?.pid;
}

function holderOf(lockFile: string): ProcessIdentity | undefined {
  const [, pid, birth] = LOCK_FILE_NAME.exec(lockFile) ?? [];
  return pid && birth ? { pid: Number(pid), birth } : undefined;
}
