import { existsSync } from 'node:fs';
import { messageOf } from '@tender/kube';
import { inOciTerms } from './device-edits.js';
import { hostPathOf, readCdiSpecs, type CdiDevice, type ContainerEdits } from './specs.js';

interface Found {
  readonly names: string[];
  readonly problems: string[];
}

/** The distinct devices of a kind whose files exist, and what is wrong with any others. Enough for a simulated host. */
export const findCdiDevices = (kind: string, dirs: readonly string[]): Found =>
  find(kind, dirs, missingFileOf);

/** The same, but only those that could be put into a real container now. */
export const findDeliverableDevices = (kind: string, dirs: readonly string[]): Found =>
  find(kind, dirs, (device) => missingFileOf(device) ?? deliveryProblemOf(device));

function find(
  kind: string,
  dirs: readonly string[],
  problemOf: (device: CdiDevice) => string | undefined,
): Found {
  const specs = readCdiSpecs(dirs);
  const found: Found = { names: [], problems: [...specs.problems] };
  const offered: string[][] = [];
  for (const [name, device] of specs.devices) {
    if (!name.startsWith(`${kind}=`) || name === `${kind}=all`) continue;
    const problem = typeof device === 'string' ? device : problemOf(device);
    if (problem || typeof device === 'string') {
      found.problems.push(`${name} ${problem}`);
      continue;
    }
    const nodes = device.own.deviceNodes.map(hostPathOf);
    // One device often has two names, an index and a UUID, and a GPU is listed beside its parts.
    if (offered.some((other) => within(nodes, other) || within(other, nodes))) continue;
    found.names.push(name);
    offered.push(nodes);
  }
  return found;
}

const within = (part: string[], whole: string[]) =>
  part.length > 0 && part.every((node) => whole.includes(node));

function missingFileOf({ own, common }: CdiDevice): string | undefined {
  const missing = [own, common].flatMap(pathsOf).find((path) => !existsSync(path));
  return missing && `needs ${missing}, which does not exist`;
}

const pathsOf = ({ deviceNodes, mounts, hooks }: ContainerEdits) => [
  ...deviceNodes.map(hostPathOf),
  // A mount's source may also be a word, such as `tmpfs`.
  ...mounts.map(({ hostPath }) => hostPath).filter((path) => path.startsWith('/')),
  ...hooks.map(({ path }) => path),
];

function deliveryProblemOf({ own, common }: CdiDevice): string | undefined {
  try {
    for (const edits of [common, own]) inOciTerms(edits);
    return undefined;
  } catch (error) {
    return `cannot be delivered: ${messageOf(error)}`;
  }
}
