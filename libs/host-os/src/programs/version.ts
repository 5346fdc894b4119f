import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { devNull } from 'node:os';
import { CATALOG, type Program, type ProgramName } from './catalog.js';

const ANSWER_WITHIN_MS = 5_000;

/** Without this, etcd 3.4 refuses to run on Arm. */
export const ETCD_ON_ANY_ARCHITECTURE = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};

const verdicts = new Map<string, Promise<boolean>>();

/** Whether the file runs and reports a suitable version. A process asks each file once. */
export function isSuitable(name: ProgramName, path: string, timeoutMs = ANSWER_WITHIN_MS): Promise<boolean> {
  const key = `${name} ${realpathSync(path)}`;
  const verdict =
    verdicts.get(key) ?? askVersion(name, path, timeoutMs).then((output) => versionSuits(name, output));
  verdicts.set(key, verdict);
  return verdict;
}

function versionSuits(name: ProgramName, output: string): boolean {
  const { suits, unnumbered }: Program = CATALOG[name];
  if (output.trim() === unnumbered) return true;
  const version = /(\d+)\.(\d+)\.\d+/.exec(output);
  return version !== null && suits(Number(version[1]), Number(version[2]));
}

/** Gives nothing for a program that fails or hangs. */
function askVersion(name: ProgramName, path: string, timeoutMs: number): Promise<string> {
  // Some kubectl wrappers choose a version by calling the user's cluster.
  const env = { ...process.env, ...ETCD_ON_ANY_ARCHITECTURE, KUBECONFIG: devNull };
  const options = { env, timeout: timeoutMs, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve) => {
    execFile(path, CATALOG[name].versionArguments, options, (error, stdout) => resolve(error ? '' : stdout));
  });
}
