import { existsSync, readFileSync } from 'node:fs';
import { executablesNamed, isRoot, type Progress } from '@tender/host-os';
import { networkProblemsOf } from '../network/check-network.js';
import { checkFirewall } from '../network/firewall.js';
import { readHostNetwork } from '../network/host-network.js';
import { readResolvers } from '../network/resolvers.js';
import { checkLoopDevices } from '../disk/filesystem.js';
import type { KubeletSettings } from '../settings.js';
import { CGROUP_ROOT } from './cgroups.js';
import { gatherPrograms, UnfitHostError } from './programs.js';
import { updateRuntimePrograms } from './update-programs.js';

const CONTROLLERS = ['cpu', 'memory', 'pids'];

export interface HostCheck {
  readonly settings: KubeletSettings;
  readonly progress?: Progress;
}

/** Every reason why this host cannot run containers, each with its remedy. Fetches missing programs if it can. */
export async function checkHost({ settings, progress }: HostCheck): Promise<string[]> {
  if (process.platform !== 'linux')
    return ['Containers need Linux: lend a Linux machine or virtual machine, or try --simulate'];
  const [nft] = executablesNamed('nft');
  if (isRoot()) await updateRuntimePrograms(progress);
  const missingPrograms = await gatherPrograms(settings, progress).then(
    () => [],
    (error: unknown) => {
      if (error instanceof UnfitHostError) return error.problems;
      throw error;
    },
  );
  return [
    ...(isRoot() ? [] : ['Containers need root: run this with sudo, or try --simulate']),
    ...checkCgroups(),
    ...(await checkNetwork(settings)),
    ...(isRoot() && nft ? await checkFirewall(nft) : []),
    ...checkLoopDevices(),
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

async function checkNetwork(settings: KubeletSettings): Promise<string[]> {
  const [ip] = executablesNamed('ip');
  return ip ? networkProblemsOf(await readHostNetwork(ip), readResolvers(), settings) : [];
}
