// Shell scripts stand in for the programs and for micromamba, so that these tests download nothing.
import {
  chmodSync,
  chownSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { temporaryFolder } from '@tender/harness';
import { cacheFolder, newStoreFolder } from './cache.js';
import { findPrograms, findSeries, updatePrograms } from './find-programs.js';
import { isSuitable } from './version.js';

let bin: string;

beforeEach(() => {
  bin = temporaryFolder();
  vi.stubEnv('PATH', bin);
  vi.stubEnv('XDG_CACHE_HOME', temporaryFolder());
});
afterEach(() => vi.unstubAllEnvs());

function script(name: string, body: string, folder = bin): string {
  const path = join(folder, name);
  writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
  return path;
}

/** A micromamba that notes its arguments, installs a kubectl of this version, and then runs `ending`. */
function micromamba(version: string, ending = ''): void {
  const kubectl = script('kubectl', `echo 'Client Version: v${version}'`, temporaryFolder());
  script(
    'micromamba',
    `echo "$@" >> "${bin}/calls"
     while [ "$1" != --prefix ]; do shift; done
     mkdir -p "$2/bin" && cp "${kubectl}" "$2/bin"
     ${ending}`,
  );
}

const calls = () => readFileSync(join(bin, 'calls'), 'utf8').trim().split('\n');
const stored = () => readdirSync(join(cacheFolder(), 'store'));

test.each([
  { name: 'too old', body: 'echo Client Version: v1.32.4' },
  { name: 'too new', body: 'echo Client Version: v1.35.0' },
  { name: 'broken', body: 'echo v1.34.0; exit 1' },
])('a program that is $name is passed over for a later one on PATH', async ({ body }) => {
  const later = temporaryFolder();
  vi.stubEnv('PATH', `${bin}:${later}`);
  script('kubectl', body);
  const kubectl = script('kubectl', 'echo Client Version: v1.34.1', later);
  const progress = vi.fn();

  expect(await findPrograms(['kubectl'], { progress })).toEqual({ kubectl });
  expect(progress).not.toHaveBeenCalled();
});

test('a program that hangs is unsuitable', async () => {
  expect(await isSuitable('kubectl', script('kubectl', 'exec sleep 600'), 100)).toBe(false);
});

test('a busybox that needs a loader is passed over', async () => {
  const later = temporaryFolder();
  vi.stubEnv('PATH', `${bin}:${later}`);
  script('busybox', 'echo BusyBox v1.35.0 # /lib64/ld-linux-x86-64.so.2');
  const busybox = script('busybox', 'echo BusyBox v1.35.0', later);

  expect(await findPrograms(['busybox'])).toEqual({ busybox });
});

test('a missing program is fetched once, from conda-forge alone', async () => {
  micromamba('1.34.3');
  const progress = vi.fn();

  const { kubectl } = await findPrograms(['kubectl'], { progress });
  expect(await findPrograms(['kubectl'], { progress })).toEqual({ kubectl });

  expect(kubectl).toBe(join(cacheFolder(), 'kubernetes-client-1.34/bin/kubectl'));
  expect(calls()).toEqual([expect.stringContaining('--override-channels --channel conda-forge')]);
  expect(progress.mock.calls).toEqual([[expect.stringContaining('Fetching kubernetes-client-1.34')]]);
});

test('fetches at the same moment all end with a whole program', async () => {
  micromamba('1.34.3');
  const results = await Promise.all([1, 2, 3].map(() => findPrograms(['kubectl'])));
  for (const { kubectl } of results) expect(readFileSync(kubectl, 'utf8')).toContain('v1.34.3');
});

test.each([
  { name: 'fails half-way', version: '1.34.3', ending: 'echo disk full >&2; exit 1', says: 'disk full' },
  { name: 'brings the wrong version', version: '1.20.0', ending: '', says: 'no suitable kubectl' },
])('a fetch that $name leaves nothing, and the next one works', async ({ version, ending, says }) => {
  micromamba(version, ending);
  await expect(findPrograms(['kubectl'])).rejects.toThrow(says);
  expect(stored()).toEqual([]);

  micromamba('1.34.3');
  await expect(findPrograms(['kubectl'])).resolves.toHaveProperty('kubectl');
});

test('an aborted fetch ends at once and leaves nothing', async () => {
  micromamba('1.34.3', 'exec sleep 600');
  const abort = new AbortController();
  const finding = findPrograms(['kubectl'], { signal: abort.signal });
  await vi.waitFor(calls, { timeout: 30_000 });

  abort.abort(new Error('interrupted'));
  await expect(finding).rejects.toThrow(/^interrupted$/);
  expect(stored()).toEqual([]);
});

test('an aborted fetch waits for a child of the installer that still writes', async () => {
  const lateChild = `(while kill -0 $$; do sleep 0.05; done; sleep 0.3; mkdir -p "$2/late"; touch "${bin}/wrote") &`;
  micromamba('1.34.3', `${lateChild}\ntouch "${bin}/started"; exec sleep 600`);
  const abort = new AbortController();
  const finding = findPrograms(['kubectl'], { signal: abort.signal });
  await vi.waitFor(() => expect(readdirSync(bin)).toContain('started'), { timeout: 30_000 });

  abort.abort(new Error('interrupted'));
  await expect(finding).rejects.toThrow(/^interrupted$/);
  expect(readdirSync(bin)).toContain('wrote');
  expect(stored()).toEqual([]);
});

test('what a killed fetch left is swept when it is old, and not while it may be under way', async () => {
  const [old, recent] = [await newStoreFolder('old'), await newStoreFolder('recent')];
  mkdirSync(join(old, 'prefix'));
  utimesSync(old, 0, 0);
  micromamba('1.34.3');

  await findPrograms(['kubectl']);
  const left = stored().map((name) => join(cacheFolder(), 'store', name));
  expect(left).toContain(recent);
  expect(left).not.toContain(old);
});

test('one error names everything that is missing, and how to get it', async () => {
  script('node', 'echo v24.1.0');
  const error = await findPrograms(['node', 'kube-apiserver', 'kubectl']).catch(
    (error: Error) => error.message,
  );
  expect(error).toMatch(/kube-apiserver \(1\.34\): not on PATH.*kubectl \(1\.34\).*Linux: .*macOS: /s);
  expect(error).not.toContain('node');
});

test('a series is fetched although another is on PATH, and a package of another series is refused', async () => {
  script('kubectl', 'echo Client Version: v1.34.1');
  const find = () => findSeries('kubectl', '1.30', { folder: 'old', condaSpec: 'kubernetes-client=1.30' });
  micromamba('1.31.0');
  await expect(find()).rejects.toThrow(/^kubectl 1\.30 cannot be had: .*no suitable kubectl/);

  micromamba('1.30.3');
  expect(readFileSync(await find(), 'utf8')).toContain('v1.30.3');
});

test('a pinned program is taken whatever its version', async () => {
  const pinned = temporaryFolder();
  vi.stubEnv('TENDER_PINNED_PROGRAMS', pinned);
  script('kubectl', 'echo Client Version: v1.34.1');
  const kubectl = script('kubectl', 'echo Client Version: v1.30.3', pinned);

  expect(await findPrograms(['kubectl'])).toEqual({ kubectl });
});

/** Fetches a kubectl 1.34.1 as if that many days ago. */
async function fetchedDaysAgo(days: number): Promise<string> {
  micromamba('1.34.1');
  const { kubectl } = await findPrograms(['kubectl']);
  const link = join(cacheFolder(), 'kubernetes-client-1.34');
  const then = new Date(Date.now() - days * 86_400_000);
  lutimesSync(link, then, then);
  utimesSync(dirname(realpathSync(link)), then, then);
  return kubectl;
}

test.each([
  { days: 6, version: '1.34.1' },
  { days: 8, version: '1.34.9' },
])(
  'after $days days an update leaves $version, and the old copy for its users',
  async ({ days, version }) => {
    const old = realpathSync(await fetchedDaysAgo(days));
    micromamba('1.34.9');
    await updatePrograms(['kubectl']);
    expect(readFileSync((await findPrograms(['kubectl'])).kubectl, 'utf8')).toContain(version);
    expect(readFileSync(old, 'utf8')).toContain('1.34.1');
  },
);

test.each([
  { name: 'fails', ending: 'echo no network >&2; exit 1', signal: undefined },
  { name: 'is given up', ending: 'exec sleep 600', signal: () => AbortSignal.timeout(100) },
])('an update that $name keeps the old copy, and is not tried at every start', async ({ ending, signal }) => {
  const kubectl = await fetchedDaysAgo(8);
  micromamba('1.34.9', ending);
  const progress = vi.fn();
  await updatePrograms(['kubectl'], { progress, signal: signal?.() });
  expect(progress).toHaveBeenLastCalledWith(expect.stringContaining('Cannot update kubectl'));

  micromamba('1.34.9');
  await updatePrograms(['kubectl']);
  expect(readFileSync(kubectl, 'utf8')).toContain('1.34.1');
});

test.for<[string, (home: string) => void]>([
  ['belongs to another user', (home) => chownSync(home, 1000, 1000)],
  ['anyone can write', (home) => chmodSync(home, 0o777)],
  ['anyone can add to', (home) => chmodSync(home, 0o1777)],
  [
    "leads to another user's folder",
    (home) => {
      chownSync(bin, 1000, 1000);
      symlinkSync(bin, join(home, '.cache'));
    },
  ],
])('root passes over the cache of a HOME that %s', async ([, spoil], { skip }) => {
  skip(process.geteuid() !== 0, 'needs root');
  const home = temporaryFolder();
  vi.stubEnv('XDG_CACHE_HOME', undefined);
  vi.stubEnv('HOME', home);
  expect(cacheFolder()).toBe(join(home, '.cache/tender'));
  spoil(home);
  expect(cacheFolder()).toBe(join(userInfo().homedir, '.cache/tender'));
});
