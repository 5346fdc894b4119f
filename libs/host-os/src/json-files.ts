import { existsSync, readFileSync } from 'node:fs';
import { formatOf, refuseNewerFormat } from '@tender/contracts';
import { z } from 'zod';
import { writePrivateFile } from './private-files.js';

interface Schema<T> {
  parse(value: unknown): T;
}

const Versioned = z.object({ format: z.int().positive() });

export function writeJsonFile(path: string, value: unknown): string {
  return writePrivateFile(path, `${JSON.stringify(value, undefined, 2)}\n`);
}

/** Returns `undefined` if there is no such file. */
export function readJsonFile<T>(path: string, schema: Schema<T>): T | undefined {
  if (!existsSync(path)) return undefined;
  const text = readText(path);
  return parseOrReportDamage(path, () => schema.parse(JSON.parse(text)));
}

/** Writes `content` with a `format` field. */
export function writeVersionedFile(path: string, format: number, content: object): string {
  return writeJsonFile(path, { format, ...content });
}

/** Like `readJsonFile`, but throws NewerFormatError if the file's `format` field is above `supported`. */
export function readVersionedFile<T>(path: string, supported: number, schema: Schema<T>): T | undefined {
  const value = readJsonFile(path, z.unknown());
  if (value === undefined) return undefined;
  const remedy = 'Upgrade Tender, or use another data folder.';
  refuseNewerFormat({ what: path, found: formatOf(value), supported, remedy });
  return parseOrReportDamage(path, () => {
    Versioned.parse(value);
    return schema.parse(value);
  });
}

function readText(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (cause) {
    throw new Error(`cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
}

function parseOrReportDamage<T>(path: string, parse: () => T): T {
  try {
    return parse();
  } catch {
    // The parser's error is dropped: it may quote the file, which may hold a secret.
    throw new Error(`${path} is damaged. Remove it, or use another data folder.`);
  }
}
