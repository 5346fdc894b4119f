import { hash } from 'node:crypto';
import { existsSync, globSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { findRealLoan } from '@tender/executor';
import { isRoot, orUndefined, ownFolder, readVersionedFile, writeVersionedFile } from '@tender/host-os';
import { z } from 'zod';
import { dataDirOf } from '../data-dir.js';

const FORMAT = 1;
/** The systemd units set it to the name of the one that lends. */
export const UNIT_VARIABLE = 'TENDER_SYSTEMD_UNIT';

/** By which a take-back finds a user's loan, whatever its data folder. */
const Pointer = z.object({ folder: z.string(), unit: z.string().optional() });

const defaultFolders = () =>
  resolve(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'tender-lend');
/** No Node's name starts with a dot. */
const pointers = () => join(ownFolder('XDG_DATA_HOME', '.local/share', 'tender-lend'), '.loans');
const pointerFileOf = (folder: string) => join(pointers(), `${hash('sha256', folder).slice(0, 16)}.json`);
const entriesOf = (cwd: string, pattern: string) => globSync(pattern, { cwd }).map((name) => join(cwd, name));

/** A subfolder of --data-dir, so that `tender up`, which locks the folder itself, can share it. */
export function folderOf(dataDir: string | undefined, node: string): string {
  return dataDir ? join(dataDirOf({ dataDir }), 'lend') : join(defaultFolders(), node);
}

/** The folder of the loan with real containers. Only root can know. */
export function realLoanFolder(): string | undefined {
  const runtimeFolder = isRoot() ? findRealLoan()?.folder : undefined;
  return runtimeFolder && dirname(runtimeFolder);
}

/** Every folder in which this user may have a loan. */
export function loanFolders(): string[] {
  const folders = [realLoanFolder(), ...pointedFolders(), ...entriesOf(defaultFolders(), '*/')];
  return [...new Set(folders.filter((folder) => folder !== undefined))];
}

/** Throws if the home cannot be written, as in a read-only container. */
export function addPointer(folder: string): void {
  for (const known of pointedFolders()) if (!existsSync(known)) removePointer(known);
  writeVersionedFile(pointerFileOf(folder), FORMAT, { folder, unit: process.env[UNIT_VARIABLE] });
}

export function removePointer(folder: string): void {
  if (existsSync(pointerFileOf(folder))) rmSync(pointerFileOf(folder), { force: true });
}

/** The systemd unit that runs the folder's loan, if one does. */
export const unitOf = (folder: string) => readPointer(pointerFileOf(folder))?.unit;

const pointedFolders = () =>
  entriesOf(pointers(), '*.json').flatMap((file) => readPointer(file)?.folder ?? []);

/** Its loan may have just ended, or it may be damaged. Neither may hide the other loans. */
const readPointer = (file: string) => orUndefined(() => readVersionedFile(file, FORMAT, Pointer));
