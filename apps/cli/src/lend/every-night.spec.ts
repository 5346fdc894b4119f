// The files go below a temporary root, and a script stands in for systemctl.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { temporaryFolder } from '@tender/harness';
import { readSettings } from '@tender/service';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lendEveryNight } from './every-night.js';
import { LEND_SETTINGS } from './settings.js';

test("the units get the flags, and name only files that were installed and are not the user's", async () => {
  const [root, home] = [temporaryFolder(), temporaryFolder()];
  const script = (name: string, body: string) => {
    writeFileSync(join(home, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return join(home, name);
  };
  cpSync(join(import.meta.dirname, '../../../../deploy'), join(home, 'deploy'), { recursive: true });
  mkdirSync(join(home, 'dist'));
  chmodSync(home, 0o777);
  script('systemctl', `echo "$@" >>'${home}/calls'`);
  vi.stubEnv('PATH', home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const programs = {
    node: script('node', ''),
    bundle: script('dist/tender.mjs', ''),
    kubelet: script('kubelet', ''),
  };
  const archive = 'my "$images" \\ `x`.tar';
  const flags = { cpu: '2', from: '20:30', imageArchives: archive, invite: 'desk.json', everyNight: true };
  const env = { TENDER_MEMORY: '1Gi', TENDER_UNTIL: '06:00' };
  const settings = readSettings(LEND_SETTINGS, flags, env);

  await lendEveryNight({ invitation: { node: 'desk' }, settings, flags, env, programs }, root);

  // systemd reads double quotes as a shell does.
  const variables = execFileSync('/bin/sh', [
    '-ac',
    '. "$0"; /usr/bin/env',
    join(root, 'etc/tender/lend.env'),
  ]);
  expect(
    String(variables)
      .match(/^TENDER_.*/gm)
      .sort(),
  ).toEqual([
    'TENDER_CPU=2',
    'TENDER_FROM=20:30',
    `TENDER_IMAGE_ARCHIVES=${resolve(archive)}`,
    'TENDER_MEMORY=1Gi',
    'TENDER_UNTIL=06:00',
  ]);
  const unitFolder = join(root, 'etc/systemd/system');
  expect(readdirSync(unitFolder)).toEqual(readdirSync(join(home, 'deploy/systemd')));
  const units = readdirSync(unitFolder)
    .map((name) => readFileSync(join(unitFolder, name), 'utf8'))
    .join('');
  expect(units).toContain('\nOnCalendar=20:30\n');
  const modeOf = (path: string) => lstatSync(join(root, path)).mode.toString(8);
  const named = units.match(/\/(etc|usr\/local\/lib)\/tender\/\S+/g);
  expect(Object.fromEntries(named.map((path) => [path, modeOf(path)]))).toEqual({
    '/etc/tender/invitation': '100600',
    '/etc/tender/lend.env': '100600',
    '/usr/local/lib/tender/node': expect.stringMatching(/^1007[05][05]$/),
    '/usr/local/lib/tender/tender.mjs': expect.stringMatching(/^1007[05][05]$/),
  });
  expect(readFileSync(join(home, 'calls'), 'utf8')).toMatch(
    /^daemon-reload\n.*enable --now tender-lend.timer\n$/s,
  );
});
