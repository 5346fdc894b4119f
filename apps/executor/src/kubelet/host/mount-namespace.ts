import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { orUndefined } from '@tender/host-os';
import type { Layout } from '../layout.js';
import type { Programs } from './programs.js';
import { runProgram } from './run-program.js';

/** What the kubelet would set for the whole machine. It is shown files that have these values already. */
const MASKED_SYSCTLS = {
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
};

export const KUBELET_ROOT = '/var/lib/kubelet';
export const CONTAINERD_STATE = '/run/containerd';

/** Paths that the daemons use whatever they are told, and what they get there. The host's own stay untouched. */
export const privateFolders = ({ run, disk }: Layout) => ({
  [KUBELET_ROOT]: join(disk, 'kubelet'),
  [CONTAINERD_STATE]: join(run, 'containerd-state'),
  '/var/lib/cni': join(run, 'cni-state'),
  '/var/log/containers': join(run, 'log-links'),
});

/** The arguments with which `nsenter` runs the command in the namespace. */
export const inside = (layout: Layout, command: readonly string[]) => [
  `--mount=${layout.mountNamespace}`,
  '--',
  ...command,
];

/** Makes the namespace that both daemons run in. The host's mounts reach into it, and none of its own get out. */
export async function createMountNamespace(layout: Layout, programs: Programs): Promise<void> {
  const mount = (...args: string[]) =>
    runProgram(programs.nsenter, inside(layout, [programs.mount, ...args]));
  writeFileSync(layout.mountNamespace, '');
  await runProgram(programs.unshare, [
    `--mount=${layout.mountNamespace}`,
    '--propagation=slave',
    ...[programs.mount, '--make-rshared', '/'],
  ]);
  for (const [target, source] of Object.entries({
    ...privateFolders(layout),
    [layout.diskInside]: layout.disk,
  })) {
    for (const folder of [source, target]) mkdirSync(folder, { recursive: true });
    // In a peer group of its own, so that what is mounted below it does not show up at its source too.
    await mount('--bind', '--make-private', source, target);
    await mount('--make-shared', target);
  }
  for (const [name, value] of Object.entries(MASKED_SYSCTLS)) {
    const mask = join(layout.run, name.replaceAll('/', '.'));
    writeFileSync(mask, `${value}\n`);
    if (existsSync(`/proc/sys/${name}`)) await mount('--bind', mask, `/proc/sys/${name}`);
  }
}

/** The daemons and containerd's shims. */
export function processesInMountNamespace(layout: Layout): number[] {
  const ours = identityOf(layout.mountNamespace);
  if (!ours) return [];
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && identityOf(`/proc/${pid}/ns/mnt`) === ours);
}

function identityOf(path: string): string | undefined {
  // The process may have ended, or not be ours to look at.
  const stats = orUndefined(() => statSync(path));
  return stats && `${stats.dev}:${stats.ino}`;
}
