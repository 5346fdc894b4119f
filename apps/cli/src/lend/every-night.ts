import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { Invitation } from '@tender/contracts';
import { proxyVariables } from '@tender/executor';
import { isRoot, isRootOnly, writePrivateFile } from '@tender/host-os';
import { variableOf } from '@tender/service';
import type { Flags } from '../flags.js';
import { LEND_SETTINGS, type LendSettings } from './settings.js';
import { systemctl } from './systemctl.js';

/** The service's own defaults. */
export const NIGHT = { TENDER_FROM: '22:00', TENDER_UNTIL: '07:00', TENDER_DATA_DIR: '/var/lib/tender' };

const [SERVICE, TIMER] = ['tender-lend.service', 'tender-lend.timer'];
const UNITS = [SERVICE, TIMER, 'tender-take-back.service'];
/** The units name these. */
const [PROGRAMS, SETTINGS] = ['usr/local/lib/tender', 'etc/tender'];
const NOT_PASSED_ON = ['invite', 'everyNight', 'takeBack'];

export function checkSystemd(): string[] {
  return [
    ...(isRoot() ? [] : ['--every-night needs root: run this with sudo']),
    ...(existsSync('/run/systemd/system') ? [] : ['--every-night needs systemd, which is not running']),
  ];
}

export interface NightlyLoan {
  readonly invitation: Invitation;
  readonly settings: LendSettings;
  /** What the settings were read from. */
  readonly flags: Flags;
  readonly env: NodeJS.ProcessEnv;
  /** The real paths. `bundle` is in the `dist` of a package. */
  readonly programs: { readonly node: string; readonly bundle: string; readonly kubelet?: string };
}

/** Installs and starts the units of `deploy/systemd`. A second run replaces the settings of the first. */
export async function lendEveryNight(loan: NightlyLoan, root = '/'): Promise<void> {
  const { node, bundle, kubelet } = loan.programs;
  const folder = join(root, PROGRAMS);
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  installProgram(node, join(folder, 'node'), { mustRun: true });
  installProgram(bundle, join(folder, 'tender.mjs'));
  if (kubelet) installProgram(kubelet, join(folder, 'kubelet'), { mustRun: true });

  writePrivateFile(join(root, SETTINGS, 'invitation'), JSON.stringify(loan.invitation));
  writePrivateFile(join(root, SETTINGS, 'lend.env'), environmentFileOf(loan));
  const unitFolder = join(root, 'etc/systemd/system');
  mkdirSync(unitFolder, { recursive: true });
  for (const unit of UNITS) {
    const text = readFileSync(join(dirname(bundle), '../deploy/systemd', unit), 'utf8');
    writeFileSync(
      join(unitFolder, unit),
      text.replace(/^OnCalendar=.*/m, `OnCalendar=${loan.settings.from}`),
    );
  }
  await systemctl('daemon-reload');
  // A loan that is on gets the new settings and keeps its pods. By day, the service exits at once.
  await systemctl('restart', SERVICE);
  await systemctl('enable', '--now', TIMER);
}

/** A link follows upgrades. But root must not run, night after night, a file that another user can change. */
function installProgram(source: string, target: string, { mustRun = false } = {}): void {
  if (source === target) return;
  const draft = `${target}.new`;
  rmSync(draft, { force: true });
  if (isRootOnly(source)) symlinkSync(source, draft);
  // `copyFileSync` would give the copy the source's owner.
  else writeFileSync(draft, readFileSync(source), { mode: 0o755 });
  try {
    if (mustRun) execFileSync(draft, ['--version'], { stdio: 'ignore' });
  } catch (cause) {
    rmSync(draft);
    throw new Error(`a copy of ${source} does not run by itself: install that program for all users`, {
      cause,
    });
  }
  renameSync(draft, target);
}

function environmentFileOf({ settings, flags, env }: NightlyLoan): string {
  // The service does not run in the folder where the command was typed.
  const paths: Flags = {
    cdiDir: settings.cdiDir.map((folder) => resolve(folder)).join(','),
    cniDir: settings.cniDir,
    imageArchives: settings.imageArchives?.join(delimiter),
    dataDir: settings.dataDir && resolve(settings.dataDir),
  };
  const given = Object.keys(LEND_SETTINGS)
    .filter((key) => !NOT_PASSED_ON.includes(key))
    .map((key) => [variableOf(key), paths[key] ?? flags[key] ?? env[variableOf(key)]] as const);
  return [...given, ...Object.entries(proxyVariables(env))]
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}="${String(value).replace(/["\\$`]/g, '\\$&')}"\n`)
    .join('');
}
