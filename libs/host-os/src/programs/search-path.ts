import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

/** The folders of PATH, then the one where Debian puts servers, which only root has on PATH. */
function searchPath(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  return [...new Set([...folders, '/usr/sbin'])];
}

/** Every executable file of this name, in the order of the folders. */
export function executablesNamed(name: string, folders: readonly string[] = searchPath()): string[] {
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
