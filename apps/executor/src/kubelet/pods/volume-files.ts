import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import type { PodBody } from '@tender/contracts';
import { digestOf } from '../layout.js';

type Files = PodBody['volumes'][number]['files'];

const CURRENT = '..data';
const OWNER_AND_GROUP_READ = 0o440;

/** Lays the files out as the kubelet does: each name leads through one link, so that all change at once. */
export function writeVolume(folder: string, files: Files, fsGroup?: number): void {
  const version = `..${digestOf(JSON.stringify(files), 16)}`;
  const current = join(folder, CURRENT);
  const own = (path: string, mode: number) => {
    if (fsGroup !== undefined) chownSync(path, -1, fsGroup);
    chmodSync(path, fsGroup === undefined ? mode : mode | OWNER_AND_GROUP_READ);
  };
  const makeFolder = (path: string) => {
    mkdirSync(path, { recursive: true });
    own(path, 0o755);
  };

  if (!existsSync(current) || readlinkSync(current) !== version) {
    const draft = `${current}_tmp`;
    for (const left of [draft, join(folder, version)]) rmSync(left, { recursive: true, force: true });
    [folder, join(folder, version)].forEach(makeFolder);
    for (const { path, mode, data } of files) {
      const parts = path.split('/');
      for (let depth = 1; depth < parts.length; depth++)
        makeFolder(join(folder, version, ...parts.slice(0, depth)));
      writeFileSync(join(folder, version, path), Buffer.from(data, 'base64'));
      own(join(folder, version, path), mode);
    }
    symlinkSync(version, draft);
    renameSync(draft, current);
  }

  const names = new Set(files.map(({ path }) => path.split('/')[0] ?? ''));
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (names.delete(entry.name) || [CURRENT, version].includes(entry.name)) continue;
    // Anything else was made by runc, as the place for another mount.
    if (entry.isSymbolicLink() || entry.name.startsWith('..'))
      rmSync(join(folder, entry.name), { recursive: true });
  }
  for (const name of names) symlinkSync(join(CURRENT, name), join(folder, name));
}
