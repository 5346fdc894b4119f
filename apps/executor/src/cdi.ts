import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { z } from 'zod';

export const CDI_DIRS = ['/etc/cdi', '/var/run/cdi'];

const Edits = z
  .object({
    deviceNodes: z.array(z.object({ path: z.string(), hostPath: z.string().optional() })).nullish(),
    mounts: z.array(z.object({ hostPath: z.string() })).nullish(),
    hooks: z.array(z.object({ path: z.string() })).nullish(),
  })
  .nullish();
type Edits = z.infer<typeof Edits>;

const Spec = z.object({
  cdiVersion: z.string(),
  kind: z.string(),
  containerEdits: Edits,
  devices: z.array(z.object({ name: z.coerce.string(), containerEdits: Edits })),
});

/** The distinct devices of a kind that a container could be given now, and why any others could not. */
export function findCdiDevices(
  kind: string,
  dirs: readonly string[],
): { names: string[]; problems: string[] } {
  const problems: string[] = [];
  const found = new Map<string, { dir: string; own: Edits; common: Edits; twice: boolean }>();
  for (const dir of dirs.filter((candidate) => existsSync(candidate))) {
    for (const spec of readSpecs(dir, problems).filter((candidate) => candidate.kind === kind)) {
      // As in the runtime, a later folder overrides an earlier one, and a clash within one is an error.
      for (const { name, containerEdits: own } of spec.devices)
        found.set(name, { dir, own, common: spec.containerEdits, twice: found.get(name)?.dir === dir });
    }
  }
  found.delete('all');

  const names: string[] = [];
  const offered: string[][] = [];
  for (const [name, { dir, own, common, twice }] of found) {
    const missing = [own, common].flatMap(pathsOf).find((path) => !existsSync(path));
    const nodes = nodesOf(own);
    if (twice) problems.push(`${kind}=${name} is defined twice in ${dir}`);
    else if (missing) problems.push(`${kind}=${name} needs ${missing}, which does not exist`);
    // One device often has two names, an index and a UUID, and a GPU is listed beside its parts.
    else if (!offered.some((other) => within(nodes, other) || within(other, nodes))) {
      names.push(`${kind}=${name}`);
      offered.push(nodes);
    }
  }
  return { names, problems };
}

function readSpecs(dir: string, problems: string[]): z.infer<typeof Spec>[] {
  const files = readdirSync(dir).filter((name) => /\.(json|yaml)$/.test(name));
  return files.sort().flatMap((name) => {
    try {
      return [Spec.parse(load(readFileSync(join(dir, name), 'utf8')))];
    } catch {
      problems.push(`${join(dir, name)} cannot be read as a CDI spec`);
      return [];
    }
  });
}

const within = (part: string[], whole: string[]) =>
  part.length > 0 && part.every((node) => whole.includes(node));

const nodesOf = (edits: Edits) => (edits?.deviceNodes ?? []).map(({ path, hostPath }) => hostPath ?? path);

const pathsOf = (edits: Edits) => [
  ...nodesOf(edits),
  // A mount's source may also be a word, such as `tmpfs`.
  ...(edits?.mounts ?? []).map(({ hostPath }) => hostPath).filter((path) => path.startsWith('/')),
  ...(edits?.hooks ?? []).map(({ path }) => path),
];
