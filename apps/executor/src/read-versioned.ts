import { readFileSync } from 'node:fs';
import { z } from 'zod';

/** Reads a JSON file with a `format` field. The error tells a damaged file from one of a newer Tender. */
export function readVersioned<T>(file: string, format: number, schema: z.ZodType<T>): T {
  const text = readFileSync(file, 'utf8');
  let found: number | undefined;
  try {
    const value: unknown = JSON.parse(text);
    found = z.object({ format: z.int() }).parse(value).format;
    return schema.parse(value);
  } catch (cause) {
    const why =
      found && found > format
        ? `was written by a newer Tender (format ${found}; this one reads ${format}). Upgrade Tender`
        : 'is damaged. Remove it';
    throw new Error(`${file} ${why}, or use another data folder.`, { cause });
  }
}
