// Plain files stand in for the kernel's. The rules are those that Mesos's isolators write.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from '@tender/harness';
import { expect, test } from 'vitest';
import { watchAllocatedGpus } from './allocated-gpus.js';

const USUAL = 'c *:* m\nb *:* m\nc 1:3 rwm\nc 136:* rwm\nc 195:255 rwm\n';
const node = (major, minor) => ({ path: `/dev/node${major}-${minor}`, type: 'c', major, minor });

function agent(cgroups = '5:memory:/mesos/other\n4:devices:/mesos/c1\n0::/\n') {
  const root = temporaryFolder();
  // A GPU's index is not its minor number.
  const nodes = { 0: [node(195, 1), node(226, 0)], 1: [node(195, 10)], both: [node(195, 1), node(195, 10)] };
  const devices = Object.entries(nodes).map(([name, deviceNodes]) => ({
    name,
    containerEdits: { deviceNodes },
  }));
  const containerEdits = { deviceNodes: [node(195, 255), node(195, 254)] };
  const spec = { cdiVersion: '0.6.0', kind: 'nvidia.com/gpu', containerEdits, devices };
  writeFileSync(join(root, 'nvidia.json'), JSON.stringify(spec));
  writeFileSync(join(root, 'cgroup'), cgroups);
  mkdirSync(join(root, 'devices/mesos/c1'), { recursive: true });
  const names = ['both', '0', '1'].map((name) => `nvidia.com/gpu=${name}`);
  const allocated = watchAllocatedGpus(names, [root], { cgroupsFile: join(root, 'cgroup'), root });
  return (rules) => {
    writeFileSync(join(root, 'devices/mesos/c1/devices.list'), rules);
    return allocated();
  };
}

test("follows the GPUs in the executor's own devices cgroup", () => {
  const allocatedWith = agent();
  expect(allocatedWith(USUAL)).toEqual([]);
  expect(allocatedWith(`${USUAL}c 195:10 rwm\n`)).toEqual(['nvidia.com/gpu=1']);
  expect(allocatedWith(`${USUAL}c 195:1 rwm\nc 195:10 rwm\n`)).toEqual([
    'nvidia.com/gpu=0',
    'nvidia.com/gpu=1',
  ]);
});

test.each([
  ['without the isolator', undefined, 'a *:* rwm\n', 'may open all of them'],
  ['with every GPU allowed', undefined, `${USUAL}c 195:* rw\n`, 'may open all of them'],
  ['under cgroup v2', '0::/mesos/c1\n', USUAL, 'has no devices cgroup'],
  ['with a cgroup that is out of sight', '4:devices:/gone\n', USUAL, 'ENOENT'],
])('does not guess %s', (_, cgroups, rules, cause) => {
  expect(agent(cgroups)(rules)).toMatch(new RegExp(`^cannot tell which GPUs.*${cause}`));
});
