import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { z } from 'zod';
import type { RuntimePod } from '../../runtime.js';

const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const DeviceNode = z.object({
  path: z.string(),
  hostPath: z.string().optional(),
  type: z.enum(['b', 'c', 'u', 'p']).optional(),
  major: z.int().optional(),
  minor: z.int().optional(),
  fileMode: z.int().optional(),
  permissions: z.string().optional(),
  uid: z.int().optional(),
  gid: z.int().optional(),
});

/** Strict, because a device whose edits are applied only in part is not delivered. */
const ContainerEdits = z.strictObject({
  env: list(z.string()),
  additionalGids: list(z.int()),
  deviceNodes: list(DeviceNode),
  mounts: list(
    z.object({
      hostPath: z.string(),
      containerPath: z.string(),
      type: z.string().optional(),
      options: list(z.string()),
    }),
  ),
  hooks: list(z.looseObject({ hookName: z.string(), path: z.string() })),
});
type ContainerEdits = z.infer<typeof ContainerEdits>;

const Spec = z.object({
  kind: z.string(),
  containerEdits: z.unknown().optional(),
  devices: z.array(z.object({ name: z.coerce.string(), containerEdits: z.unknown().optional() })),
});

/** What to add to one container's OCI configuration. */
export type DeviceEdits = ReturnType<typeof inOciTerms> & { readonly container: string };

/** Looks each device up in the CDI specifications, of which a later folder's wins. Throws if one cannot be delivered. */
export function resolveDevices(devices: RuntimePod['devices'], folders: readonly string[]): DeviceEdits[] {
  if (Object.values(devices).flat().length === 0) return [];
  const specs = folders.flatMap(specsIn);
  return Object.entries(devices).flatMap(([container, names]) => {
    const edits = names.flatMap((name) => {
      const found = specs
        .flatMap((spec) => spec.devices.map((device) => ({ spec, device })))
        .findLast(({ spec, device }) => `${spec.kind}=${device.name}` === name);
      if (!found) throw new Error(`no CDI specification in ${folders.join(' or ')} has the device ${name}`);
      return [found.spec.containerEdits, found.device.containerEdits];
    });
    // What a specification has for all its devices is applied once.
    return [...new Set(edits)].map((edit) => {
      const parsed = ContainerEdits.safeParse(edit ?? {});
      if (parsed.error)
        throw new Error(`cannot deliver ${names.join(', ')}: ${z.prettifyError(parsed.error)}`);
      return { container, ...inOciTerms(parsed.data) };
    });
  });
}

function specsIn(folder: string): z.infer<typeof Spec>[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names
    .filter((name) => /\.(json|ya?ml)$/.test(name))
    .flatMap((name) => {
      try {
        return [Spec.parse(load(readFileSync(join(folder, name), 'utf8')))];
      } catch {
        return []; // Another vendor's damaged file spoils only its own devices.
      }
    });
}

function inOciTerms({ env, additionalGids, deviceNodes, mounts, hooks }: ContainerEdits) {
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

/** Fills in from the host's own node what the specification leaves out. */
function completed(node: z.infer<typeof DeviceNode>): z.infer<typeof DeviceNode> {
  if (node.type === 'p' || (node.type && node.major)) return { minor: 0, ...node };
  const path = node.hostPath ?? node.path;
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (!stats?.isCharacterDevice() && !stats?.isBlockDevice()) throw new Error(`${path} is not a device`);
  // See makedev(3).
  const major = Number((stats.rdev >> 8n) & 0xfffn);
  const minor = Number((stats.rdev & 0xffn) | ((stats.rdev >> 12n) & 0xffffff00n));
  return { ...node, type: stats.isBlockDevice() ? 'b' : 'c', major, minor };
}
