import { existsSync, readdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';

export const CGROUP_ROOT = '/sys/fs/cgroup';

const subfolders = (folder: string) =>
  readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(folder, name));

const deepestFirst = (folder: string): string[] => [...subfolders(folder).flatMap(deepestFirst), folder];

/** The top-level cgroup of this name and all below it. Version 1 has a copy for each controller. */
function cgroupsUnder(name: string): string[] {
  const isUnified = existsSync(join(CGROUP_ROOT, 'cgroup.controllers'));
  return (isUnified ? [CGROUP_ROOT] : subfolders(CGROUP_ROOT))
    .map((hierarchy) => join(hierarchy, name))
    .filter((folder) => existsSync(folder))
    .flatMap(deepestFirst);
}

export function processesInCgroup(name: string): number[] {
  return cgroupsUnder(name)
    .flatMap((folder) => readFileSync(join(folder, 'cgroup.procs'), 'utf8').split('\n'))
    .map(Number)
    .filter((pid) => pid > 1);
}

/** Throws while a process is in it. */
export function removeCgroup(name: string): void {
  for (const folder of cgroupsUnder(name)) rmdirSync(folder);
}
