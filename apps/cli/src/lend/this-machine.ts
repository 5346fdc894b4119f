import { availableParallelism, totalmem } from 'node:os';
import { resolve } from 'node:path';
import {
  CDI_DIRS,
  chooseDiskSize,
  DEFAULT_DISK_BYTES,
  diskFactsOf,
  findCdiDevices,
  findDeliverableDevices,
  runtimeFolderOf,
} from '@tender/executor';
import type { Machine } from './loan-of.js';
import type { LendSettings } from './settings.js';

const MIB = 2 ** 20;
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };

/** What this machine has for an executor that keeps its state in the folder. */
export function thisMachine(
  folder: string,
  { cdiDir, disk, minFreeDisk, simulate }: Pick<LendSettings, 'cdiDir' | 'disk' | 'minFreeDisk' | 'simulate'>,
) {
  const cdiDirs = cdiDir.length > 0 ? cdiDir.map((dir) => resolve(dir)) : CDI_DIRS;
  const minFreeDiskBytes = minFreeDisk ?? (simulate ? 16 : 2048) * MIB;
  const { bytes, problem } = simulate
    ? { bytes: disk ?? DEFAULT_DISK_BYTES }
    : chooseDiskSize(disk, minFreeDiskBytes, diskFactsOf(runtimeFolderOf(folder, { simulated: false })));
  const machine: Machine = {
    cpu: availableParallelism() * 1000,
    memory: totalmem(),
    disk: bytes,
    diskProblem: problem,
    architecture: ARCHITECTURES[process.arch] ?? process.arch,
    findDevices: (kind) => (simulate ? findCdiDevices : findDeliverableDevices)(kind, cdiDirs),
  };
  return { machine, cdiDirs, minFreeDiskBytes };
}
