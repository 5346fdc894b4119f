import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** Writes a file that only its owner can read. A crash leaves the old content or the new, never a part. */
export function writePrivateFile(path: string, content: string): string {
  makePrivateFolder(dirname(path));
  const draft = `${path}.tmp`;
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  renameSync(draft, path);
  return path;
}

export function writeJsonFile(path: string, value: unknown): string {
  return writePrivateFile(path, `${JSON.stringify(value, undefined, 2)}\n`);
}

/** Gives `undefined` if there is no such file. */
export function readJsonFile<T>(path: string, schema: { parse: (value: unknown) => T }): T | undefined {
  if (!existsSync(path)) return undefined;
  try {
    return schema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch (cause) {
    throw new Error(`${path} is damaged. Remove it, or use another data folder.`, { cause });
  }
}
