import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@tender/kube';
import { inOciTerms } from '../cdi/device-edits.js';
import { readCdiSpecs } from '../cdi/specs.js';
import { CGROUP_ROOT } from '../kubelet/host/cgroups.js';

const NVIDIA_MAJOR = 195;
/** 254 and 255 are /dev/nvidia-modeset and /dev/nvidiactl. */
const MAX_GPU_MINOR = 253;
const UNKNOWN = 'cannot tell which GPUs Mesos has allocated';
const REMEDY = 'the agent needs cgroup v1 and the isolators cgroups/devices and gpu/nvidia';

/**
 * Returns a function that gives those of the CDI names whose GPUs are this process's now, or why that is unknown.
 * Mesos tells an executor only a number. Its gpu/nvidia isolator adds the GPUs themselves to the executor's devices
 * cgroup before it delivers a task, and removes some when one ends.
 */
export function watchAllocatedGpus(
  names: readonly string[],
  cdiDirs: readonly string[],
  { cgroupsFile = '/proc/self/cgroup', root = CGROUP_ROOT } = {},
): () => string[] | string {
  const byMinor = gpusByMinor(names, cdiDirs);
  return () => {
    let rules: string[];
    try {
      const [, path] =
        /^\d+:(?:[^:]*,)?devices(?:,[^:]*)?:(.*)$/m.exec(readFileSync(cgroupsFile, 'utf8')) ?? [];
      if (path === undefined) return `${UNKNOWN}, as the executor has no devices cgroup: ${REMEDY}`;
      rules = readFileSync(join(root, 'devices', path, 'devices.list'), 'utf8').split('\n');
    } catch (error) {
      return `${UNKNOWN}: ${messageOf(error)}`;
    }
    // The `c *:* m` that every container has allows only mknod.
    const allows = (selector: string) => rules.some((rule) => rule.startsWith(`${selector} rw`));
    if (['a *:*', 'c *:*', `c ${NVIDIA_MAJOR}:*`].some(allows))
      return `${UNKNOWN}, as the executor may open all of them: ${REMEDY}`;
    return [...byMinor].filter(([minor]) => allows(`c ${NVIDIA_MAJOR}:${minor}`)).map(([, name]) => name);
  };
}

/** One name for each GPU. A CDI device with several GPUs, or none, is not what Mesos counts. */
function gpusByMinor(names: readonly string[], cdiDirs: readonly string[]): Map<number, string> {
  const { devices } = readCdiSpecs(cdiDirs);
  const byMinor = new Map<number, string>();
  for (const name of names) {
    const device = devices.get(name);
    if (typeof device !== 'object') continue;
    const minors = [device.common, device.own]
      .flatMap((edits) => inOciTerms(edits).rules)
      .filter(
        ({ type, major, minor = 0 }) => type === 'c' && major === NVIDIA_MAJOR && minor <= MAX_GPU_MINOR,
      )
      .map(({ minor = 0 }) => minor);
    const [minor, ...others] = new Set(minors);
    if (minor !== undefined && others.length === 0 && !byMinor.has(minor)) byMinor.set(minor, name);
  }
  return byMinor;
}
