import { join } from 'node:path';
import { writePrivateFile } from '@tender/host-os';
import type { Layout } from '../layout.js';
import { shellWord, writeShellScript } from './script.js';

// A static pod cannot name a CDI device or a cgroup parent, and containerd 1.6 knows nothing of CDI. So both are
// written into each container's OCI configuration on its way to runc. This runs without the executor, which may be down.
const EDIT_CONFIGURATION = `
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const [devicesFolder, cgroup, maxProcesses, bundle] = process.argv.slice(2);
const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
const config = read(join(bundle, 'config.json'));
const { linux, annotations } = config;

const pod = annotations['io.kubernetes.cri.sandbox-name'];
linux.cgroupsPath = join('/', cgroup, pod, basename(bundle));
(linux.resources ??= {}).pids = { limit: Number(maxProcesses) };

const file = join(devicesFolder, pod + '.json');
const name = annotations['io.kubernetes.cri.container-name'];
for (const edits of existsSync(file) ? read(file).filter(({ container }) => container === name) : []) {
  const add = (owner, key, items, identify = (item) => item) => {
    const replaced = new Set(items.map(identify));
    owner[key] = [...(owner[key] ?? []).filter((item) => !replaced.has(identify(item))), ...items];
  };
  add(config.process, 'env', edits.env, (entry) => entry.split('=')[0]);
  add(config.process.user, 'additionalGids', edits.additionalGids);
  add(config, 'mounts', edits.mounts, ({ destination }) => destination);
  add(linux, 'devices', edits.devices, ({ path }) => path);
  add(linux.resources, 'devices', edits.rules);
  for (const { hookName, ...hook } of edits.hooks) add((config.hooks ??= {}), hookName, [hook]);
}
writeFileSync(join(bundle, 'config.json'), JSON.stringify(config));
`;

/** Gives the program that containerd is to run in runc's place. */
export function installRuncWrapper(layout: Layout, runc: string, maxProcesses: number): string {
  const script = writePrivateFile(join(layout.run, 'edit-configuration.mjs'), EDIT_CONFIGURATION);
  const edit = [process.execPath, script, layout.devices, layout.cgroup, String(maxProcesses)];
  return writeShellScript(
    join(layout.run, 'runc'),
    `previous=
for argument; do
  if [ "$previous" = --bundle ]; then ${edit.map(shellWord).join(' ')} "$argument" </dev/null || exit; fi
  previous=$argument
done
exec ${shellWord(runc)} "$@"`,
  );
}
