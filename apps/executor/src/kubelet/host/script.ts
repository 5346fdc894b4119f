import { chmodSync, renameSync } from 'node:fs';
import { writePrivateFile } from '@tender/host-os';

export const shellWord = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Replaces it in one step: a daemon may be about to run it. */
export function writeShellScript(path: string, body: string): string {
  const draft = writePrivateFile(`${path}.new`, `#!/bin/sh\n${body}\n`);
  chmodSync(draft, 0o700);
  renameSync(draft, path);
  return path;
}
