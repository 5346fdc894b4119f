import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@tender/kube';
import { load } from 'js-yaml';
import { z } from 'zod';

export const CDI_DIRS = ['/etc/cdi', '/var/run/cdi'];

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
export type DeviceNode = z.infer<typeof DeviceNode>;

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
export type ContainerEdits = z.infer<typeof ContainerEdits>;

/** Edits are validated later, so that one device's invalid edits do not disable the others. */
const Spec = z.object({
  cdiVersion: z.string(),
  kind: z.string(),
  containerEdits: z.unknown().optional(),
  devices: z.array(z.object({ name: z.coerce.string(), containerEdits: z.unknown().optional() })),
});
type Spec = z.infer<typeof Spec>;

export interface CdiDevice {
  readonly own: ContainerEdits;
  /** One object for all devices of a spec. */
  readonly common: ContainerEdits;
}

export interface CdiSpecs {
  /** By full name, such as `nvidia.com/gpu=0`: the device, or why it cannot be used, in words that follow the name. */
  readonly devices: ReadonlyMap<string, CdiDevice | string>;
  /** Why files and folders were skipped. */
  readonly problems: readonly string[];
}

/** As in a container runtime, a later folder overrides an earlier one, and a clash within one is an error. */
export function readCdiSpecs(dirs: readonly string[]): CdiSpecs {
  const problems: string[] = [];
  const devices = new Map<string, CdiDevice | string>();
  for (const dir of dirs) {
    const seen = new Set<string>();
    for (const [name, device] of specsIn(dir, problems).flatMap(devicesOf)) {
      devices.set(name, seen.has(name) ? `is defined twice in ${dir}` : device);
      seen.add(name);
    }
  }
  return { devices, problems };
}

function specsIn(dir: string, problems: string[]): Spec[] {
  let names: string[] = [];
  try {
    if (existsSync(dir)) names = readdirSync(dir).filter((name) => /\.(json|yaml)$/.test(name));
  } catch (error) {
    problems.push(`${dir} cannot be read as a folder of CDI specs: ${messageOf(error)}`);
  }
  return names.sort().flatMap((name) => {
    try {
      return [Spec.parse(load(readFileSync(join(dir, name), 'utf8')))];
    } catch (error) {
      problems.push(`${join(dir, name)} cannot be read as a CDI spec (${causeOf(error)})`);
      return [];
    }
  });
}

function devicesOf({ kind, containerEdits, devices }: Spec): [string, CdiDevice | string][] {
  const common = readEdits(containerEdits);
  return devices.map((device) => {
    const name = `${kind}=${device.name}`;
    const own = readEdits(device.containerEdits);
    if (typeof common === 'string') return [name, common];
    return [name, typeof own === 'string' ? own : { own, common }];
  });
}

function readEdits(edits: unknown): ContainerEdits | string {
  const { data, error } = ContainerEdits.safeParse(edits ?? {});
  return data ?? `has edits that cannot be applied (${causeOf(error)})`;
}

/** On one line: the YAML parser goes on to quote the file. */
function causeOf(error: unknown): string {
  if (!(error instanceof z.ZodError)) return messageOf(error).replace(/\n.*/s, '');
  return error.issues
    .map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '))
    .join('; ');
}

export const hostPathOf = ({ path, hostPath }: DeviceNode) => hostPath ?? path;
