import { existsSync, statfsSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { dirname, resolve } from 'node:path';
import { CDI_DIRS, findCdiDevices, findDeliverableDevices } from '@tender/executor';
import type { Machine } from './loan-of.js';
import type { LendSettings } from './settings.js';

const MIB = 2 ** 20;
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };

/** What this machine has for an executor that keeps its state in the folder. */
export function thisMachine(
  folder: string,
  { cdiDir, minFreeDisk, simulate }: Pick<LendSettings, 'cdiDir' | 'minFreeDisk' | 'simulate'>,
) {
  const cdiDirs = cdiDir.length > 0 ? cdiDir.map((dir) => resolve(dir)) : CDI_DIRS;
  const minFreeDiskBytes = minFreeDisk ?? (simulate ? 16 : 2048) * MIB;
  let existing = folder;
  while (!existsSync(existing)) existing = dirname(existing);
  const { bavail, bsize } = statfsSync(existing);
  const machine: Machine = {
    cpu: availableParallelism() * 1000,
    memory: totalmem(),
    disk: Math.max(Math.floor((bavail * bsize - minFreeDiskBytes) / MIB), 0) * MIB,
    architecture: ARCHITECTURES[process.arch] ?? process.arch,
    findDevices: (kind) => (simulate ? findCdiDevices : findDeliverableDevices)(kind, cdiDirs),
  };
  return { machine, cdiDirs, minFreeDiskBytes };
}
