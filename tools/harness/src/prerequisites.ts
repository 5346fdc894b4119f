// What only some tests need. The global set-up fetches what it can, and a test without it is skipped with a note.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { CATALOG, executablesNamed, locateProgram, type ProgramName, type Source } from '@tender/host-os';
import type { TestContext } from 'vitest';

export const CONTAINER_PROGRAMS = ['kubelet', 'containerd', 'runc', 'host-local', 'busybox', 'ip'] as const;

export const PRIVATE_NAMESPACES = ['--net', '--mount', '--pid', '--fork', '--mount-proc', '--kill-child'];

/** Root in a container often may not make namespaces. */
export const canRunContainers = () =>
  process.geteuid?.() === 0 && spawnSync('unshare', [...PRIVATE_NAMESPACES, 'true']).status === 0;

export const findChromium = () => process.env.CHROMIUM ?? executablesNamed('chromium')[0];

/** Each gives what is missing and how to get it, or nothing. */
const NOT_FETCHED = {
  linux: () => process.platform !== 'linux' && 'Linux',
  root: () => !canRunContainers() && 'root on Linux, with the right to make namespaces',
  // Its package comes without the library that does the work.
  nft: () => executablesNamed('nft').length === 0 && 'nft (apt-get install nftables)',
  // It needs dozens of libraries and fonts, so it is left to the system's package manager.
  chromium: () =>
    !existsSync(findChromium() ?? '') && 'Chromium (apt-get install chromium, or set CHROMIUM to its path)',
};

export type Prerequisite = ProgramName | keyof typeof NOT_FETCHED;

const isProgram = (name: Prerequisite): name is ProgramName => name in CATALOG;

async function missingProgram(name: ProgramName): Promise<string | false> {
  if (await locateProgram(name)) return false;
  const { condaSpec, debianPackage }: Source = CATALOG[name].source;
  const advice = debianPackage
    ? `apt-get install ${debianPackage}`
    : `put ${condaSpec} from conda-forge on PATH`;
  return `${name}, which could not be fetched (${advice})`;
}

/** The note for a skip, or nothing if all are at hand. */
export async function whatIsMissing(...names: Prerequisite[]): Promise<string | undefined> {
  const missing: string[] = [];
  for (const name of names) {
    const problem = isProgram(name) ? await missingProgram(name) : NOT_FETCHED[name]();
    if (problem) missing.push(problem);
  }
  return missing.length > 0 ? `needs ${missing.join('; ')}` : undefined;
}

/** Call it first in a test, with the `skip` of the test's context. */
export async function skipWithout(skip: TestContext['skip'], ...names: Prerequisite[]): Promise<void> {
  const missing = await whatIsMissing(...names);
  if (missing) skip(missing);
}
