import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from './private-files.js';
import { identify, isRunning, type ProcessIdentity } from './process-identity.js';

const TICKET = /^(\d+)_(.+)_[\da-f-]+$/;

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
 * Each contender leaves a ticket that names its process, and only then looks for others. Of two at once,
 * at least one sees the other, so both may give up but never both go on. A dead holder's ticket counts
 * for nothing, so there is no timeout to wait for.
 */
export function lockFolder(dataDir: string): () => void {
  const tickets = makePrivateFolder(join(dataDir, 'lock'));
  const ours = `${process.pid}_${identify(process.pid)?.birth}_${randomUUID()}`;
  const remove = (ticket: string) => rmSync(join(tickets, ticket), { force: true });
  writeFileSync(join(tickets, ours), '');

  for (const ticket of readdirSync(tickets)) {
    const holder = holderOf(ticket);
    if (ticket === ours || !holder) continue;
    if (isRunning(holder)) {
      remove(ours);
      throw new FolderInUseError(dataDir, holder.pid);
    }
    remove(ticket);
  }
  return () => remove(ours);
}

/** The id of the live process that holds the folder's lock. It writes nothing. */
export function lockHolder(dataDir: string): number | undefined {
  const tickets = join(dataDir, 'lock');
  const holders = existsSync(tickets) ? readdirSync(tickets).map(holderOf) : [];
  return holders.find((holder) => holder && isRunning(holder))?.pid;
}

function holderOf(ticket: string): ProcessIdentity | undefined {
  const [, pid, birth] = TICKET.exec(ticket) ?? [];
  return pid && birth ? { pid: Number(pid), birth } : undefined;
}
