// The first step of set-up. Nothing is installed yet, so this is plain JavaScript for Node 20.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const lock = join(root, 'dist', '.installing');

/**
 * @param {string} lockfile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesIn(lockfile) {
  const path = join(root, lockfile);
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {};
}

/** npm lists what it installed as its last act, so an interrupted install does not pass. */
function isInstalled() {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, wanted]) =>
      path === '' || (installed[path] ? installed[path].version === wanted.version : wanted.optional),
  );
}

/** `npm ci` empties node_modules first, so two at once would ruin each other's work. */
function takeLock() {
  mkdirSync(dirname(lock), { recursive: true });
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0);
  } catch {
    rmSync(lock, { force: true }); // Its holder is gone.
  }
  return false;
}

if (!isInstalled()) {
  process.stderr.write('Installing dependencies with npm ci\n');
  while (!takeLock()) await sleep(250);
  if (!isInstalled()) {
    const flags = ['--include=dev', '--include=optional', '--loglevel=error', '--no-update-notifier'];
    const npm = spawnSync('npm', ['ci', ...flags], { cwd: root, stdio: 'inherit' });
    if (npm.error) process.stderr.write(`Cannot run npm: ${npm.error.message}\n`);
    process.exitCode = npm.status ?? 1;
  }
  rmSync(lock, { force: true });
}
