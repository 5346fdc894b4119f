import { statSync } from 'node:fs';
import type { RuntimePod } from '../runtime.js';
import { hostPathOf, readCdiSpecs, type ContainerEdits, type DeviceNode } from './specs.js';

/** What to add to one container's OCI configuration. */
export type DeviceEdits = ReturnType<typeof inOciTerms> & { readonly container: string };

/** Looks each device up in the CDI specs. Throws if one cannot be delivered. */
export function resolveDevices(devices: RuntimePod['devices'], dirs: readonly string[]): DeviceEdits[] {
  if (Object.values(devices).flat().length === 0) return [];
  const known = readCdiSpecs(dirs).devices;
  return Object.entries(devices).flatMap(([container, names]) => {
    const edits = names.flatMap((name) => {
      const device = known.get(name) ?? `is in no CDI spec of ${dirs.join(' or ')}`;
      if (typeof device === 'string') throw new Error(`the device ${name} ${device}`);
      return [device.common, device.own];
    });
    // What a spec has for all its devices is applied once.
    return [...new Set(edits)].map((edit) => ({ container, ...inOciTerms(edit) }));
  });
}

/** Throws if a node that the edits leave to the host is no device there. */
export function inOciTerms({ env, additionalGids, deviceNodes, mounts, hooks }: ContainerEdits) {
  const nodes = deviceNodes.map(completed);
  return {
    env,
    additionalGids: additionalGids.filter((gid) => gid !== 0),
    hooks,
    mounts: mounts.map(({ hostPath, containerPath, ...rest }) => ({
      ...rest,
      source: hostPath,
      destination: containerPath,
    })),
    devices: nodes.map(({ path, type, major, minor, fileMode, uid, gid }) => ({
      path,
      type,
      major,
      minor,
      fileMode,
      uid,
      gid,
    })),
    rules: nodes
      .filter(({ type }) => type === 'b' || type === 'c')
      .map(({ type, major, minor, permissions }) => ({
        allow: true,
        type,
        major,
        minor,
        access: permissions || 'rwm',
      })),
  };
}

/** Fills in from the host's own node what the spec leaves out. */
function completed(node: DeviceNode): DeviceNode {
  if (node.type === 'p' || (node.type && node.major)) return { minor: 0, ...node };
  const path = hostPathOf(node);
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats?.isCharacterDevice() && !stats?.isBlockDevice()) throw new Error(`${path} is not a device`);
  // See makedev(3).
  const major = Number((stats.rdev >> 8n) & 0xfffn);
  const minor = Number((stats.rdev & 0xffn) | ((stats.rdev >> 12n) & 0xffffff00n));
  return { ...node, type: stats.isBlockDevice() ? 'b' : 'c', major, minor };
}
