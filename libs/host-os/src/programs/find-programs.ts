import { lstat, lutimes } from 'node:fs/promises';
import { join } from 'node:path';
import {
  cacheFolder,
  installInCache,
  newStoreFolder,
  programFolders,
  removeStoreFolder,
  sweepCache,
} from './cache.js';
import { CATALOG, type Program, type ProgramName, type Source } from './catalog.js';
import { condaInstaller } from './conda.js';
import { debianInstaller } from './debian.js';
import { MissingProgramsError, type MissingProgram } from './missing-programs-error.js';
import { executablesNamed } from './search-path.js';
import { isSuitable, seriesOf } from './version.js';

// macOS scans a large program before its first run.
const FIRST_RUN_WITHIN_MS = 60_000;
const DAY_MS = 24 * 60 * 60 * 1000;
const UPDATE_AFTER_MS = 7 * DAY_MS;

/** Names a folder whose programs are taken before all others, whatever their versions. */
export const PINNED_PROGRAMS_VARIABLE = 'TENDER_PINNED_PROGRAMS';

export type Progress = (line: string) => void;

export interface FindOptions {
  /** Hears of each fetch. Silent when everything is at hand. */
  readonly progress?: Progress;
  readonly signal?: AbortSignal;
}

/** Finds each program on PATH or in the cache, or fetches it. One error names all that cannot be had. */
export async function findPrograms<Name extends ProgramName>(
  names: readonly Name[],
  options: FindOptions = {},
): Promise<Record<Name, string>> {
  await sweepCache();
  const located = await Promise.all(names.map(locateProgram));
  const absent = names.filter((_, index) => !located[index]);
  const failures = absent.length > 0 ? await fetchAll(absent, options) : undefined;

  const paths: Partial<Record<Name, string>> = {};
  const missing: MissingProgram[] = [];
  for (const name of names) {
    paths[name] = await locateProgram(name);
    if (!paths[name])
      missing.push({ name, reason: failures?.get(CATALOG[name].source) ?? 'not in its package' });
  }
  if (missing.length > 0) throw new MissingProgramsError(missing);
  return paths as Record<Name, string>;
}

/**
 * Fetches anew each of the programs that is taken from the cache and is a week old. If that fails or is aborted,
 * the old copy stays, and the next try is a day later. A replaced copy is swept after a day, so nothing may still
 * depend on it then.
 */
export async function updatePrograms(
  names: readonly ProgramName[],
  options: FindOptions = {},
): Promise<void> {
  for (const name of names) {
    const { source }: Program = CATALOG[name];
    const link = join(cacheFolder(), source.folder);
    const cached = cachedCopy(name, source);
    if (!cached || Date.now() - (await lstat(link)).mtimeMs < UPDATE_AFTER_MS) continue;
    if ((await locateProgram(name)) !== cached) continue;
    const accepts = (path: string) => isSuitable(name, path, FIRST_RUN_WITHIN_MS);
    const failure = await withScratch((scratch) =>
      fetchOne({ name, source, accepts }, scratch, options),
    ).catch((error: Error) => error.message);
    if (!failure) continue;
    options.progress?.(`Cannot update ${name}, so the copy at hand stays in use: ${failure}`);
    const dueTomorrow = new Date(Date.now() - UPDATE_AFTER_MS + DAY_MS);
    // A cache that cannot be written is tried again at the next start.
    await lutimes(link, dueTomorrow, dueTomorrow).catch(() => undefined);
  }
}

/** One series of a program, such as 1.30, whatever the catalog wants. It comes from the cache, or is fetched. */
export async function findSeries(
  name: ProgramName,
  series: string,
  source: Source,
  options: FindOptions = {},
): Promise<string> {
  const accepts = async (path: string) => (await seriesOf(name, path, FIRST_RUN_WITHIN_MS)) === series;
  const failure = cachedCopy(name, source)
    ? undefined
    : await withScratch((scratch) => fetchOne({ name, source, accepts }, scratch, options));
  const path = cachedCopy(name, source);
  if (!path) throw new Error(`${name} ${series} cannot be had: ${failure}`);
  return path;
}

/** A pinned copy, the first suitable one on PATH, or else the cached one. Fetches nothing. */
export async function locateProgram(name: ProgramName): Promise<string | undefined> {
  const pinnedFolder = process.env[PINNED_PROGRAMS_VARIABLE];
  const [pinned] = pinnedFolder ? executablesNamed(name, [pinnedFolder]) : [];
  if (pinned) return pinned;
  const { systemFolders }: Program = CATALOG[name];
  for (const path of executablesNamed(name, systemFolders)) {
    if (await isSuitable(name, path)) return path;
  }
  return cachedCopy(name, CATALOG[name].source);
}

/** What is in the cache was checked before it was published. */
function cachedCopy(name: ProgramName, { folder }: Source): string | undefined {
  return executablesNamed(name, programFolders(join(cacheFolder(), folder)))[0];
}

/** How the program would be fetched, as in "from conda-forge with mamba", if anything here can fetch it. */
export function wayToFetch(name: ProgramName): string | undefined {
  const { conda, debian } = installersOf(CATALOG[name].source);
  return (conda ?? debian)?.from;
}

function installersOf({ condaSpec, debianPackage, debianSuite }: Source) {
  return {
    conda: condaSpec ? condaInstaller(condaSpec) : undefined,
    debian: debianPackage ? debianInstaller(debianPackage, debianSuite) : undefined,
  };
}

/** Returns why each source that failed did so. */
function fetchAll(names: readonly ProgramName[], options: FindOptions): Promise<Map<Source, string>> {
  return withScratch(async (scratch) => {
    const failures = new Map<Source, string>();
    for (const name of names) {
      const { source } = CATALOG[name];
      if (failures.has(source) || (await locateProgram(name))) continue;
      const accepts = (path: string) => isSuitable(name, path, FIRST_RUN_WITHIN_MS);
      const failure = await fetchOne({ name, source, accepts }, scratch, options);
      if (failure) failures.set(source, failure);
    }
    return failures;
  });
}

async function withScratch<T>(use: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = await newStoreFolder('downloads');
  try {
    return await use(scratch);
  } finally {
    await removeStoreFolder(scratch);
  }
}

interface Wanted {
  readonly name: ProgramName;
  readonly source: Source;
  readonly accepts: (path: string) => Promise<boolean>;
}

/** Tries each installer in turn. Returns what went wrong if none worked. */
async function fetchOne(
  { name, source, accepts }: Wanted,
  scratch: string,
  { progress, signal }: FindOptions,
): Promise<string | undefined> {
  const { conda, debian } = installersOf(source);
  const problems = [
    ...(source.condaSpec && !conda ? ['not on PATH, and neither is micromamba, mamba or conda'] : []),
    ...(!source.condaSpec && !debian ? ['not on PATH, and neither is apt-get'] : []),
  ];

  for (const installer of [conda, debian].filter((candidate) => candidate !== undefined)) {
    progress?.(`Fetching ${source.folder} ${installer.from} into ${cacheFolder()}`);
    try {
      await installInCache(source.folder, async (prefix) => {
        await installer.install({ prefix, scratch, signal });
        const [path] = executablesNamed(name, programFolders(prefix));
        if (!path || !(await accepts(path))) {
          throw new Error(`the package fetched ${installer.from} holds no suitable ${name}`);
        }
      });
      return undefined;
    } catch (error) {
      signal?.throwIfAborted();
      problems.push((error as Error).message);
    }
  }
  return problems.join('; ');
}
