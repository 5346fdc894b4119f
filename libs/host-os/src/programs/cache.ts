import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readlink, rename, rm, stat, symlink, utimes } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ownFolder } from '../root-only.js';

// Each install gets a folder of its own under `store`, and counts only once a link beside `store` points
// to it. It cannot be renamed into place, because conda writes the folder's path into what it installs.
const STORE = 'store';
const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

export function cacheFolder(): string {
  return ownFolder('XDG_CACHE_HOME', '.cache', 'tender');
}

/** Where a cached package keeps its programs, whether it came from conda-forge or Debian. */
export function programFolders(prefix: string): string[] {
  return ['bin', 'usr/bin', 'usr/sbin', 'usr/lib/cni'].map((folder) => join(prefix, folder));
}

/** Makes an empty folder in the store. Unless it is published or removed, a later sweep removes it. */
export async function newStoreFolder(label: string): Promise<string> {
  await mkdir(join(cacheFolder(), STORE), { recursive: true });
  return mkdtemp(join(cacheFolder(), STORE, `${label}-`));
}

export function removeStoreFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true });
}

/** Lets `install` fill a new folder, then publishes it as `name` in one step. */
export async function installInCache(
  name: string,
  install: (prefix: string) => Promise<void>,
): Promise<void> {
  const folder = await newStoreFolder(name);
  try {
    await install(join(folder, 'prefix'));
  } catch (error) {
    await removeStoreFolder(folder);
    throw error;
  }
  // Of two installs at once the later wins. Both are whole, and the earlier stays for whoever uses it.
  const link = join(folder, 'link');
  await symlink(join(STORE, basename(folder), 'prefix'), link);
  const earlier = await readlink(join(cacheFolder(), name)).catch(() => undefined);
  // A sweep goes by this time. The folder may have been removed by hand.
  if (earlier?.startsWith(STORE))
    await utimes(join(cacheFolder(), dirname(earlier)), new Date(), new Date()).catch(() => undefined);
  await rename(link, join(cacheFolder(), name));
}

/** Removes what interrupted or superseded installs left, once it is too old to be under way. */
export async function sweepCache(): Promise<void> {
  const store = join(cacheFolder(), STORE);
  if (!existsSync(store)) return;
  const links = (await readdir(cacheFolder(), { withFileTypes: true })).filter((entry) =>
    entry.isSymbolicLink(),
  );
  const published = await Promise.all(links.map((link) => readlink(join(cacheFolder(), link.name))));
  for (const name of await readdir(store)) {
    if (published.includes(join(STORE, name, 'prefix'))) continue;
    const stats = await stat(join(store, name)).catch(() => undefined); // Its maker may just have removed it.
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) {
      await removeStoreFolder(join(store, name));
    }
  }
}
