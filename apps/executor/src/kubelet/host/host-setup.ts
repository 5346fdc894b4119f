import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { waitUntil } from '@tender/async';
import { isMountPoint, mountDisk, unmountDisk } from '../disk/filesystem.js';
import { mountTmpfs } from '../disk/tmpfs.js';
import type { Layout } from '../layout.js';
import { releaseForwarding } from '../network/forwarding.js';
import { migrateNetwork } from '../network/migrate-network.js';
import { addBridge, lentBridges, removeNetwork } from '../network/network-setup.js';
import { processesInCgroup, removeCgroup } from './cgroups.js';
import { readMarker, refuseNewerMarker, writeMarker } from './marker.js';
import { createMountNamespace, processesInMountNamespace } from './mount-namespace.js';
import type { Programs, SystemTools } from './programs.js';
import { runProgram } from './run-program.js';

const KILLED_WITHIN_MS = 10_000;

/** Makes the tmpfs, mount namespace, bridge and folders, unless a killed executor left them whole. */
export async function setUpHost(layout: Layout, programs: Programs, diskBytes: number): Promise<void> {
  refuseNewerMarker(layout);
  if (readMarker(layout)) return migrate(layout, programs);

  const other = (await lentBridges(programs.ip)).find((name) => name !== layout.bridge);
  if (other)
    throw new Error(
      `This host is lent already, with another --data-dir: it has the bridge ${other}. End that loan first.`,
    );
  // After a reboot the disk still has images, of which containerd has lost its records.
  await tearDownHost(layout, programs);
  try {
    for (const folder of [layout.run, layout.disk]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    await mountTmpfs(layout.run, programs.mount);
    await mountDisk(layout, programs, diskBytes);
    await createMountNamespace(layout, programs);
    await addBridge(layout, programs);
    writeMarker(layout);
  } catch (error) {
    await tearDownHost(layout, programs);
    throw error;
  }
}

/** Kills whatever still runs and undoes `setUpHost`, however far that got. */
export async function tearDownHost(layout: Layout, programs: SystemTools): Promise<void> {
  await killEverything(layout);
  await migrate(layout, programs);
  await removeNetwork(layout, programs);
  // The namespace goes with the tmpfs that holds it, and every container's mounts with the namespace.
  if (isMountPoint(layout.run)) await runProgram(programs.umount, ['--recursive', '--lazy', layout.run]);
  await unmountDisk(layout, programs.umount);
  for (const folder of [layout.run, layout.disk]) await rm(folder, { recursive: true, force: true });
}

async function migrate(layout: Layout, programs: SystemTools): Promise<void> {
  const marker = readMarker(layout);
  if (marker?.format !== 1) return;
  await migrateNetwork(layout, programs, marker.wasForwarding ?? true);
  writeMarker(layout, { isMigrated: true });
}

export async function killEverything(layout: Layout): Promise<void> {
  // The table goes with its owner, and until then it keeps the host from routing.
  releaseForwarding(layout);
  let problem: unknown;
  const isDone = await waitUntil(() => {
    try {
      const cgroups = [layout.cgroup, layout.firewallCgroup];
      const pids = new Set([...processesInMountNamespace(layout), ...cgroups.flatMap(processesInCgroup)]);
      for (const pid of pids) process.kill(pid, 'SIGKILL');
      cgroups.forEach(removeCgroup);
      return pids.size === 0;
    } catch (error) {
      problem = error; // A process has just ended, or has yet to.
      return false;
    }
  }, KILLED_WITHIN_MS);
  if (!isDone)
    throw new Error(`Processes in the cgroup ${layout.cgroup} outlived SIGKILL`, { cause: problem });
}
