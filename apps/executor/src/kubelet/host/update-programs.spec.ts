// Shell scripts stand in for runc, apt-get and dpkg-deb.
import { lutimesSync, mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from '@tender/harness';
import { cacheFolder, executablesNamed, findPrograms } from '@tender/host-os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { updateRuntimePrograms } from './update-programs.js';

test('a fetched runc is updated between loans, and never under running pods', async () => {
  const [bin, run] = [temporaryFolder(), temporaryFolder()];
  vi.stubEnv('PATH', bin);
  vi.stubEnv('XDG_CACHE_HOME', temporaryFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const script = (name: string, body: string) =>
    writeFileSync(join(bin, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
  script('apt-get', '');
  script('dpkg-deb', `mkdir -p "$2/usr/sbin"; cp '${bin}/packaged' "$2/usr/sbin/runc"`);
  script('packaged', 'echo runc version 1.1.5');
  // /usr/sbin is always searched, and a runc of the system's is the system's to update.
  const isFetched = executablesNamed('runc').length === 0;
  const { runc } = await findPrograms(['runc']);
  if (isFetched) lutimesSync(join(cacheFolder(), 'runc'), 0, 0);
  script('packaged', 'echo runc version 1.1.99');
  const isUpdated = () => readFileSync(runc, 'latin1').includes('runc version 1.1.99');

  mkdirSync(join(run, 'tender-0123abcd'));
  await updateRuntimePrograms(undefined, run);
  expect(isUpdated()).toBe(false);
  rmdirSync(join(run, 'tender-0123abcd'));
  await updateRuntimePrograms(undefined, run);
  expect(isUpdated()).toBe(isFetched);
});
