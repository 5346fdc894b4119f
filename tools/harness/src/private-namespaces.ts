import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readlinkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { findPrograms } from '@tender/host-os';
import { CONTAINER_PROGRAMS, PRIVATE_NAMESPACES } from './prerequisites.js';

const CHECKOUT = join(import.meta.dirname, '../../..');
const OUTSIDE_VARIABLE = 'E2E_OUTER_NAMESPACES';
const FINISH_WITHIN_MS = 540_000;
const REPORTERS = ['--reporter=verbose', '--reporter=./scripts/skipped-tests.ts'];

// The shell stays as process 1, to collect orphans. Its end kills every process in the namespaces.
const SET_UP = `set -e
ip link set lo up
echo 0 >/proc/sys/net/ipv4/ip_forward
mount -t tmpfs tmpfs /run
mask() { echo "$2" >"/run/mask-$2-\${1##*/}"; mount --bind "/run/mask-$2-\${1##*/}" "/proc/sys/$1"; }
mask kernel/panic 10
mask kernel/panic_on_oops 1
mask vm/overcommit_memory 1
"$@"
exit`;

const namespaces = () => ['net', 'mnt', 'pid'].map((kind) => readlinkSync(`/proc/self/ns/${kind}`));

/** Whether `runInPrivateNamespaces` started this process. Only then may a test start a kubelet. */
export function isInPrivateNamespaces(): boolean {
  const outside = process.env[OUTSIDE_VARIABLE];
  if (!outside) return false;
  assert(!namespaces().some((namespace) => outside.includes(namespace)), 'the namespaces are not private');
  return true;
}

/** Runs a test file again in network, mount and process namespaces of its own, and fails if it does. */
export async function runInPrivateNamespaces(file: string): Promise<void> {
  // Nothing can be fetched in there.
  const { ip } = await findPrograms(CONTAINER_PROGRAMS);
  const PATH = [dirname(process.execPath), dirname(ip), process.env.PATH, '/usr/sbin'].join(delimiter);
  const scratch = mkdtempSync(join(tmpdir(), 'tender-private-'));
  const inherited = Object.entries(process.env).filter(([name]) => !/^VITEST|_proxy$/i.test(name));
  const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...REPORTERS, file];
  const child = spawn('unshare', [...PRIVATE_NAMESPACES, 'sh', '-c', SET_UP, 'sh', ...vitest], {
    cwd: CHECKOUT,
    env: { ...Object.fromEntries(inherited), PATH, TMPDIR: scratch, [OUTSIDE_VARIABLE]: namespaces().join() },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: FINISH_WITHIN_MS,
    killSignal: 'SIGKILL',
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text: string) => (output += text));
  await once(child, 'close');
  rmSync(scratch, { recursive: true, force: true });
  assert(child.exitCode === 0, output);
  console.log(output);
}
