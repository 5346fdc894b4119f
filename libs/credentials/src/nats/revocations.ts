import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { RevocationList } from '@nats-io/jwt';
import { makePrivateFolder } from '@tender/host-os';
import { z } from 'zod';
import { natsFile, readNatsFile, writeNatsFile } from './files.js';

// Each user that was issued to a host is one file, which revoking moves to another folder. So commands
// that run at the same time need no lock, and none can undo another's work.

const SUFFIX = '.json';
/** A revocation outlives its user's expiry, in case the clock is set back. */
export const REVOCATION_RETENTION_S = 7 * 24 * 60 * 60;

const IssuedUser = z.object({ expires: z.int().positive() });

const hostFolder = (dataDir: string, node: string) => natsFile(dataDir, 'hosts', node);
const revokedFolder = (dataDir: string) => natsFile(dataDir, 'revoked');

/** `node` must be a valid HostName, and `expires` is in seconds since 1970. */
export function recordUser(dataDir: string, node: string, user: string, expires: number): void {
  writeNatsFile(join(hostFolder(dataDir, node), user + SUFFIX), { expires });
}

/** Marks the host's users as revoked, all but `kept`, and returns whether there were any. */
export function markRevoked(dataDir: string, node: string, kept?: string): boolean {
  const folder = hostFolder(dataDir, node);
  const users = usersIn(folder).filter((user) => user !== kept);
  for (const user of users) {
    try {
      renameSync(join(folder, user + SUFFIX), join(makePrivateFolder(revokedFolder(dataDir)), user + SUFFIX));
    } catch (error) {
      // Another command has just revoked it.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
  return users.length > 0;
}

/**
 * NATS refuses a user that was issued before the listed time. We list its expiry, which is after its issue time
 * whatever the clocks say.
 */
export function readRevocations(dataDir: string): RevocationList {
  const folder = revokedFolder(dataDir);
  const revocations: RevocationList = {};
  for (const user of usersIn(folder)) {
    const issued = readNatsFile(join(folder, user + SUFFIX), IssuedUser);
    if (issued) revocations[user] = issued.expires;
  }
  return revocations;
}

export function forgetExpiredRevocations(dataDir: string, nowMs: number): void {
  for (const [user, expires] of Object.entries(readRevocations(dataDir)))
    if (expires + REVOCATION_RETENTION_S < nowMs / 1000) rmSync(join(revokedFolder(dataDir), user + SUFFIX));
}

function usersIn(folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.filter((file) => file.endsWith(SUFFIX)).map((file) => basename(file, SUFFIX));
}
