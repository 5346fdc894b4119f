import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { waitUntil } from '@tender/async';

/** Identifies one process despite pid reuse. `birth` is its start time. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly birth: string;
}

const KILLED_WITHIN_MS = 5_000;

/** Returns `undefined` for a process that has exited, including a zombie. */
export function identify(pid: number): ProcessIdentity | undefined {
  const birth = process.platform === 'linux' ? birthFromProc(pid) : birthFromPs(pid);
  return birth === undefined ? undefined : { pid, birth };
}

export function isRunning({ pid, birth }: ProcessIdentity): boolean {
  return identify(pid)?.birth === birth;
}

/** Signals the leader's process group, unless the pid has been reused. */
export function signalGroup(leader: ProcessIdentity, signal: NodeJS.Signals): void {
  try {
    if (isRunning(leader)) process.kill(-leader.pid, signal);
  } catch (error) {
    if (isRunning(leader)) throw error;
  }
}

/** Sends the signal, then SIGKILL if the process still runs after `graceMs`. */
export async function endGroup(
  leader: ProcessIdentity,
  signal: NodeJS.Signals,
  graceMs: number,
): Promise<void> {
  const hasEnded = () => !isRunning(leader);
  signalGroup(leader, signal);
  if (await waitUntil(hasEnded, graceMs)) return;
  signalGroup(leader, 'SIGKILL');
  if (!(await waitUntil(hasEnded, KILLED_WITHIN_MS)))
    throw new Error(`process ${leader.pid} outlived SIGKILL`);
}

function birthFromProc(pid: number): string | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
  // The command's name comes before these fields, in parentheses, and may hold spaces. See proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, threads, ticksSinceBoot] = [fields[0], fields[17], fields[19]];
  // The main thread shows as a zombie while the others, and so the ports and file locks, still live.
  if (state === 'Z' && Number(threads) <= 1) return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}.${ticksSinceBoot}`;
}

function birthFromPs(pid: number): string | undefined {
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = spawnSync('/bin/ps', ['-o', 'state=,lstart=', '-p', String(pid)], {
    env,
    encoding: 'utf8',
  });
  const [state, ...startedAt] = stdout.trim().split(/\s+/);
  return !state || state.startsWith('Z') ? undefined : startedAt.join('.');
}
