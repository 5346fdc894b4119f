import { existsSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { BlockList } from 'node:net';
import { LENT_POD_SUBNET } from '@tender/contracts';
import type { Progress } from '@tender/host-os';
import { checkLoopDevices } from '../disk/filesystem.js';
import { BRIDGE_NAME } from '../layout.js';
import type { KubeletSettings } from '../settings.js';
import { CGROUP_ROOT } from './cgroups.js';
import { gatherPrograms, UnfitHostError } from './programs.js';

const CONTROLLERS = ['cpu', 'memory', 'pids'];

export interface HostCheck {
  readonly settings: KubeletSettings;
  readonly progress?: Progress;
}

/** Every reason why this host cannot run containers, each with its remedy. Fetches missing programs if it can. */
export async function checkHost({ settings, progress }: HostCheck): Promise<string[]> {
  if (process.platform !== 'linux')
    return ['Containers need Linux: lend a Linux machine or virtual machine, or try --simulate'];
  const isRoot = process.geteuid?.() === 0;
  const missingPrograms = await gatherPrograms(settings, progress).then(
    () => [],
    (error: unknown) => {
      if (error instanceof UnfitHostError) return error.problems;
      throw error;
    },
  );
  return [
    ...(isRoot ? [] : ['Containers need root: run this with sudo, or try --simulate']),
    ...checkCgroups(),
    ...checkLoopDevices(),
    ...checkSubnet(),
    ...missingPrograms,
  ];
}

function checkCgroups(): string[] {
  const list = `${CGROUP_ROOT}/cgroup.controllers`;
  const unified = existsSync(list) ? readFileSync(list, 'utf8').split(/\s/) : [];
  return CONTROLLERS.filter(
    (name) => !unified.includes(name) && !existsSync(`${CGROUP_ROOT}/${name}/cgroup.procs`),
  ).map(
    (name) =>
      `The cgroup controller ${name} is not in ${CGROUP_ROOT}: mount it, or boot with cgroup_enable=${name}`,
  );
}

function checkSubnet(): string[] {
  const [network = '', prefix] = LENT_POD_SUBNET.split('/');
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(prefix));
  return Object.entries(networkInterfaces())
    .filter(
      ([name, addresses]) => !BRIDGE_NAME.test(name) && addresses?.some((it) => subnet.check(it.address)),
    )
    .map(([name]) => `${name} has an address in ${LENT_POD_SUBNET}, which pods use: give it another`);
}
