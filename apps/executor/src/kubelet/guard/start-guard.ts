import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { waitUntil } from '@tender/async';
import { isRunning, lockHolder } from '@tender/host-os';
import { GUARD_FOLDER, GUARD_LOG, readGuard, readRuntimeRecord } from './runtime-record.js';

const READY_WITHIN_MS = 300_000;

/** A program and its arguments, which must call `runGuard`. */
export type GuardCommand = readonly [string, ...string[]];

/** Starts a guard for the recorded runtime, and waits until it is on duty. It relieves any earlier one. */
export async function startGuard([program, ...args]: GuardCommand): Promise<void> {
  const log = openSync(GUARD_LOG, 'w', 0o600);
  const guard = spawn(program, args, { cwd: '/', detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  let failure: string | undefined;
  guard.on('error', (error) => (failure = error.message));
  guard.on('exit', (code, signal) => (failure = `it ended with ${signal ?? code}`)).unref();
  const isOnDuty = () => guard.pid !== undefined && readGuard()?.pid === guard.pid;
  await waitUntil(() => !!failure || isOnDuty(), READY_WITHIN_MS);
  if (!failure && isOnDuty()) return;
  guard.kill('SIGKILL');
  // A guard that had nothing to wait for has ended the runtime already.
  if (!readRuntimeRecord()) return;
  const output = readFileSync(GUARD_LOG, 'utf8').trim().slice(-1000);
  throw new Error(`cannot start the guard of the containers: ${failure ?? 'it hangs'}\n${output}`.trim());
}

export function hasGuard(): boolean {
  const guard = readGuard();
  return !!guard && isRunning(guard);
}

/** The loan with real containers on this machine, if there is one. It needs root. */
export function findRealLoan() {
  const { folder, deadline } = readRuntimeRecord() ?? {};
  if (!folder || !deadline) return undefined;
  return { folder, deadline, isWatched: hasGuard() || lockHolder(GUARD_FOLDER) !== undefined };
}
