import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writePrivateFile } from '@tender/host-os';
import type { Servers } from '../servers/servers.js';

export function credentialFile(servers: Servers, name: string): string {
  return join(servers.folder('credentials'), name);
}

/** A random token that stays the same for the life of the data folder. */
export function ensureToken(servers: Servers, name: string): string {
  const file = credentialFile(servers, `${name}.token`);
  if (!existsSync(file)) writePrivateFile(file, randomBytes(32).toString('hex'));
  return readFileSync(file, 'utf8');
}

/** The API server's `--token-auth-file`, which makes each user an administrator. */
export function writeTokenTable(servers: Servers, users: readonly string[]): string {
  const rows = users.map((user) => `${ensureToken(servers, user)},${user},${user},system:masters\n`);
  return writePrivateFile(credentialFile(servers, 'tokens.csv'), rows.join(''));
}
