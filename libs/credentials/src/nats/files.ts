import { join } from 'node:path';
import { readVersionedFile, writeVersionedFile } from '@tender/host-os';
import type { z } from 'zod';

/** Of every JSON file in the NATS credentials folder, and of the copies that Secrets hold. */
export const NATS_FILE_FORMAT = 1;

/** Credentials are kept outside the server's store, so that losing the store does not change who may connect. */
export function natsFile(dataDir: string, ...names: string[]): string {
  return join(dataDir, 'credentials', 'nats', ...names);
}

export const writeNatsFile = (file: string, content: object) =>
  writeVersionedFile(file, NATS_FILE_FORMAT, content);

/** Returns `undefined` if there is no such file. */
export const readNatsFile = <T>(file: string, schema: z.ZodType<T>) =>
  readVersionedFile(file, NATS_FILE_FORMAT, schema);
