import { join } from 'node:path';
import * as z from 'zod';
import { readJsonFile, writeJsonFile } from '@tender/host-os';

const FORMAT = 1;

/** Who may connect is kept apart from the server's store, whose loss must let nobody in or out. */
export function natsFile(dataDir: string, ...names: string[]): string {
  return join(dataDir, 'credentials', 'nats', ...names);
}

export function writeVersioned(file: string, content: object): void {
  writeJsonFile(file, { format: FORMAT, ...content });
}

/** Gives `undefined` if there is no such file. */
export function readVersioned<T>(file: string, schema: z.ZodType<T>): T | undefined {
  const format = readJsonFile(file, z.object({ format: z.int().positive() }))?.format ?? FORMAT;
  if (format > FORMAT)
    throw new Error(`${file} was written by a newer Tender (format ${format}; this one reads ${FORMAT})`);
  return readJsonFile(file, schema);
}
