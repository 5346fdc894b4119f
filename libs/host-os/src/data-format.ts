import { join } from 'node:path';
import * as z from 'zod';
import { readJsonFile, writeJsonFile } from './private-files.js';

/** Raise this when an older Tender would misread the data folder. */
const FORMAT = 1;

const marker = z.object({ format: z.int().positive() });
const markerFile = (dataDir: string) => join(dataDir, 'format.json');

export function refuseNewerFormat(dataDir: string): void {
  const format = readJsonFile(markerFile(dataDir), marker)?.format ?? FORMAT;
  if (format <= FORMAT) return;
  throw new Error(
    `${dataDir} was written by a newer Tender (data format ${format}; this one reads ${FORMAT}). ` +
      'Upgrade Tender, or use another data folder.',
  );
}

export function recordFormat(dataDir: string): void {
  writeJsonFile(markerFile(dataDir), { format: FORMAT });
}
