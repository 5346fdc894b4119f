import { execFile } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { devNull } from 'node:os';
import { CATALOG, type Program, type ProgramName } from './catalog.js';

/** A large program is slow to start on a small or busy machine, and would be taken for missing. */
const ANSWER_WITHIN_MS = 45_000;

/** Without this, etcd 3.4 refuses to run on Arm. */
export const ETCD_ON_ANY_ARCHITECTURE = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};

const verdicts = new Map<string, Promise<boolean>>();

/** Whether the file runs and reports a suitable version. A process asks each file once. */
export function isSuitable(name: ProgramName, path: string, timeoutMs = ANSWER_WITHIN_MS): Promise<boolean> {
  const key = `${name} ${realpathSync(path)}`;
  const verdict = verdicts.get(key) ?? examine(name, path, timeoutMs);
  verdicts.set(key, verdict);
  return verdict;
}

/** The first two numbers of the version in a text: `1.30` of `Kubernetes v1.30.3`. */
export const seriesIn = (text: string) => /(\d+\.\d+)\.\d+/.exec(text)?.[1];

export async function seriesOf(
  name: ProgramName,
  path: string,
  timeoutMs: number,
): Promise<string | undefined> {
  return seriesIn(await askVersion(name, path, timeoutMs));
}

async function examine(name: ProgramName, path: string, timeoutMs: number): Promise<boolean> {
  const { staticallyLinked }: Program = CATALOG[name];
  if (!versionSuits(name, await askVersion(name, path, timeoutMs))) return false;
  return !staticallyLinked || !namesLoader(path);
}

/** A dynamically linked program names its loader, such as /lib64/ld-linux-x86-64.so.2, in its first page. */
const namesLoader = (path: string) => /\/ld[\w.-]*\.so/.test(readFileSync(path).toString('latin1', 0, 4096));

function versionSuits(name: ProgramName, output: string): boolean {
  const { suits, unnumbered }: Program = CATALOG[name];
  if (output.trim() === unnumbered) return true;
  const version = /(\d+)\.(\d+)\.\d+/.exec(output);
  return version !== null && suits(Number(version[1]), Number(version[2]));
}

/** Gives nothing for a program that fails or hangs. */
function askVersion(name: ProgramName, path: string, timeoutMs: number): Promise<string> {
  const { versionArguments, versionVariables }: Program = CATALOG[name];
  // Some kubectl wrappers choose a version by calling the user's cluster.
  const env = { ...process.env, ...ETCD_ON_ANY_ARCHITECTURE, ...versionVariables, KUBECONFIG: devNull };
  const options = { env, timeout: timeoutMs, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve) => {
    execFile(path, versionArguments, options, (error, stdout) => resolve(error ? '' : stdout));
  });
}
