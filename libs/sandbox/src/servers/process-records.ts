import { join } from 'node:path';
import { endGroup, isRunning, readJsonFile, writeJsonFile } from '@tender/host-os';
import { z } from 'zod';
import { STOP_GRACE_MS, type ServerProcess } from './server-process.js';

// Signalling group 0 or 1 would reach far more than one server.
const records = z.array(z.object({ name: z.string(), pid: z.int().min(2), birth: z.string() }));
const recordsFile = (dataDir: string) => join(dataDir, 'processes.json');

/** Records the running servers in start order, so that the next run can stop them if this one is killed. */
export function recordProcesses(dataDir: string, servers: readonly ServerProcess[]): void {
  const known = servers.flatMap(({ name, identity }) => (identity ? [{ name, ...identity }] : []));
  writeJsonFile(recordsFile(dataDir), known);
}

/** The recorded servers that still run. */
export function runningServers(dataDir: string): z.infer<typeof records> {
  return (readJsonFile(recordsFile(dataDir), records) ?? []).filter(isRunning);
}

/** The caller must hold the folder's lock, which shows that whoever started these is dead. */
export async function endRecordedProcesses(dataDir: string, progress: (line: string) => void): Promise<void> {
  for (const record of runningServers(dataDir).reverse()) {
    progress(`Stopping ${record.name}, left by an earlier Tender`);
    await endGroup(record, 'SIGTERM', STOP_GRACE_MS);
  }
}
