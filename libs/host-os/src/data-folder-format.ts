import { join } from 'node:path';
import { z } from 'zod';
import { readVersionedFile, writeVersionedFile } from './json-files.js';

/** Raise this when an older Tender would misread the data folder. */
const FORMAT = 1;

const formatFile = (dataDir: string) => join(dataDir, 'format.json');

/** Throws if a newer Tender wrote the folder. */
export function checkDataFolderFormat(dataDir: string): void {
  readVersionedFile(formatFile(dataDir), FORMAT, z.object({}));
}

export function writeDataFolderFormat(dataDir: string): void {
  writeVersionedFile(formatFile(dataDir), FORMAT, {});
}
