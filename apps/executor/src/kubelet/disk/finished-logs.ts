import { mkdirSync } from 'node:fs';
import { glob, open, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { containersOf, type PodSpec } from '@tender/kube-model';

const KEPT_BYTES = 64 * 1024;

/** Made at a pod's start, because on a full disk there is room for a link and none for a folder. */
export function reserveLogFolders(keptLogs: string, spec: PodSpec): void {
  try {
    for (const { name } of containersOf(spec)) mkdirSync(join(keptLogs, name), { recursive: true });
  } catch {
    // The disk is full already. They are made again when the pod stops.
  }
}

/** The logs that can be cut: those outside the folders of running pods. Each file is listed under one of its links. */
export async function longLogs(
  disk: string,
  running: readonly string[],
): Promise<{ path: string; spareBytes: number }[]> {
  const byInode = new Map<number, { path: string; spareBytes: number }>();
  for await (const name of glob('{logs,kept-logs}/*/*/*', { cwd: disk })) {
    const path = join(disk, name);
    if (running.includes(dirname(dirname(path)))) continue;
    const file = await stat(path).catch(() => undefined); // The kubelet may just have removed it.
    if (file && file.size > KEPT_BYTES) byInode.set(file.ino, { path, spareBytes: file.size - KEPT_BYTES });
  }
  return [...byInode.values()];
}

/** Leaves its last whole lines. In place, which needs no free space and holds for every link. */
export async function cutLog(path: string): Promise<void> {
  await using file = await open(path, 'r+');
  const position = Math.max((await file.stat()).size - KEPT_BYTES, 0);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(KEPT_BYTES), { position });
  const lines = buffer.subarray(buffer.indexOf('\n') + 1, bytesRead);
  await file.write(lines, { position: 0 });
  await file.truncate(lines.length);
}
