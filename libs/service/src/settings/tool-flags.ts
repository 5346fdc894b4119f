// Flag parsers for the programs in tools/, which use commander directly. `tender` itself uses setting tables.
import { accessSync, constants, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '@tender/kube';
import { InvalidArgumentError, type Command } from 'commander';
import type { z } from 'zod';
import { integer } from './setting-types.js';

export function refuseStrayFlags(command: Command): void {
  const { parent } = command;
  const stray = parent?.options.find(
    (option) => parent.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (stray) command.error(`error: ${stray.long} comes before ${command.name()}, whose flags go after it`);
}

export function parserOf<T>(schema: z.ZodType<T>) {
  return (text: string): T => {
    const parsed = schema.safeParse(text);
    if (parsed.success) return parsed.data;
    throw new InvalidArgumentError(`It ${parsed.error.issues[0]?.message}.`);
  };
}

export const wholeNumber = (least: number, most: number) => parserOf(integer(least, most));

/** npm runs scripts in the checkout's root, so resolve the path from where the user ran npm. */
export const asTyped = (path: string) => resolve(process.env.INIT_CWD ?? '.', path);

/** Checked at the start, so that a mistyped path does not waste a long run. */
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
