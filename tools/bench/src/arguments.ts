import { accessSync, constants, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '@tender/kube';
import { InvalidArgumentError, type Command } from 'commander';

export function refuseStrayFlags(command: Command): void {
  const { parent } = command;
  const stray = parent?.options.find(
    (option) => parent.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (stray) command.error(`error: ${stray.long} comes before ${command.name()}, whose flags go after it`);
}

export function wholeNumber(least: number, most: number) {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

/** npm moves to the root of the checkout, but a path means what it meant where it was typed. */
export const asTyped = (path: string) => resolve(process.env.INIT_CWD ?? '.', path);

/** Checked now, so that a typing mistake does not cost the minutes of a run. */
export function writableFile(text: string): string {
  const file = asTyped(text);
  try {
    const existing = statSync(file, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a folder');
    accessSync(existing ? file : dirname(file), constants.W_OK);
    return file;
  } catch (error) {
    throw new InvalidArgumentError(`It cannot be written: ${messageOf(error)}.`);
  }
}
