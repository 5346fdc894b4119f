import { randomUUID } from 'node:crypto';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from './private-files.js';
import { identify, isRunning } from './process-identity.js';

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
    const [, pid, birth] = TICKET.exec(ticket) ?? [];
    if (ticket === ours || !pid || !birth) continue;
    if (isRunning({ pid: Number(pid), birth })) {
      remove(ours);
      throw new FolderInUseError(dataDir, Number(pid));
    }
    remove(ticket);
  }
  return () => remove(ours);
}
