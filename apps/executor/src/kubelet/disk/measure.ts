import { execFile } from 'node:child_process';
import { readdir, stat, statfs } from 'node:fs/promises';
import { sum } from '../../pods/containers.js';
import type { Unit } from './evictions.js';

const MEASURED_WITHIN_MS = 600_000;
const MAX_OPEN_FILES_A_POD = 20_000;
/** Overlayfs and ext4, by their magic numbers. A file in memory is not on the disk. */
const ON_DISK = [0x794c7630, 0xef53];

/**
 * By path below `folder`. What lies under two paths counts for the first. Another process does the walking, so the
 * executor stays responsive.
 */
export function diskUsage(
  du: string,
  folder: string,
  paths: readonly string[],
  unit: Unit,
  signal: AbortSignal,
): Promise<Map<string, number>> {
  const args = ['-sx0', unit === 'bytes' ? '-B1' : '--inodes', '--files0-from=-'];
  const options = { cwd: folder, signal, timeout: MEASURED_WITHIN_MS, maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    const { stdin } = execFile(du, args, options, (error, stdout) => {
      // It exits with 1 if a file was missing or has vanished.
      if (error && error.code !== 1) return reject(new Error(`du failed: ${error.message}`));
      const lines = stdout.matchAll(/(\d+)\t([^\0]*)\0/g);
      resolve(new Map(lines.map(([, amount, path = '']) => [path, Number(amount)])));
    });
    stdin?.on('error', () => undefined).end(paths.map((path) => `${path}\0`).join(''));
  });
}

/** The files that these processes have deleted and still hold, which no walk finds. */
export async function deletedButOpen(pids: readonly number[]): Promise<Record<Unit, number>> {
  const bytesByFile = new Map<string, number>();
  let budget = MAX_OPEN_FILES_A_POD;
  // Any process or file may be gone by the time it is looked at.
  const gone = () => undefined;
  for (const folder of ['fd', 'map_files'].flatMap((kind) => pids.map((pid) => `/proc/${pid}/${kind}`))) {
    if (budget <= 0) break;
    for (const name of ((await readdir(folder).catch(gone)) ?? []).slice(0, budget)) {
      budget--;
      const file = await stat(`${folder}/${name}`).catch(gone);
      if (file?.nlink !== 0 || !file.isFile()) continue;
      const filesystem = await statfs(`${folder}/${name}`).catch(gone);
      if (ON_DISK.includes(filesystem?.type ?? 0))
        bytesByFile.set(`${file.dev}:${file.ino}`, file.blocks * 512);
    }
  }
  return { bytes: sum([...bytesByFile.values()]), inodes: bytesByFile.size };
}
