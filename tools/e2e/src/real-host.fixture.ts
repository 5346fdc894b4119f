import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, globSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  CONTAINER_PROGRAMS,
  isInPrivateNamespaces,
  runInPrivateNamespaces,
  skipWithout,
} from '@tender/harness';
import { findPrograms } from '@tender/host-os';
import { describe, test } from 'vitest';

interface ContainerTools {
  readonly busybox: string;
  readonly cniDir: string;
}

/** Outside, the file has one test, which runs the file again in private namespaces. There it has these. */
export function describeInPrivateNamespaces(
  title: string,
  file: string,
  tests: (tools: ContainerTools) => void,
): void {
  if (isInPrivateNamespaces())
    return void describe(title, async () => {
      const programs = await findPrograms(['busybox', 'host-local']);
      tests({ busybox: programs.busybox, cniDir: dirname(programs['host-local']) });
    });
  test(title, { timeout: 600_000 }, async ({ skip }) => {
    // The programs are fetched only for root.
    await skipWithout(skip, 'root', 'nft');
    await skipWithout(skip, ...CONTAINER_PROGRAMS);
    await runInPrivateNamespaces(file);
  });
}

/** Two devices of the kind example.com/fake, which are character devices that any Linux has. */
export function writeCdiSpec(folder: string): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'driver.txt'), 'driver');
  const devices = ['/dev/zero', '/dev/full'].map((hostPath, index) => ({
    name: `${index}`,
    containerEdits: { env: [`FAKE=${index}`], deviceNodes: [{ path: `/dev/fake${index}`, hostPath }] },
  }));
  const mounts = [
    { hostPath: join(folder, 'driver.txt'), containerPath: '/driver', options: ['bind', 'ro'] },
  ];
  const spec = { cdiVersion: '0.6.0', kind: 'example.com/fake', containerEdits: { mounts }, devices };
  writeFileSync(join(folder, 'fake.json'), JSON.stringify(spec));
  return folder;
}

/** The test host's end of a veth pair, whose other end is in the network namespace of a client. */
export const VETH_ADDRESS = '192.0.2.1';

export function connectClient(): void {
  assert(isInPrivateNamespaces(), "a test must not change the machine's own network");
  for (const command of [
    'netns add client',
    'link add to-client type veth peer name to-host netns client',
    `address add ${VETH_ADDRESS}/24 dev to-client`,
    'link set to-client up',
    '-netns client address add 192.0.2.2/24 dev to-host',
    '-netns client link set to-host up',
  ])
    execFileSync('ip', command.split(' '));
}

/** The client's only route is over the veth pair. */
export function fetchAsClient(url: string): string {
  const script =
    'fetch(process.argv[1]).then((reply) => reply.text()).then((text) => process.stdout.write(text))';
  return execFileSync('nsenter', ['--net=/run/netns/client', process.execPath, '-e', script, url], {
    encoding: 'utf8',
    timeout: 20_000,
  });
}

/** Only processes of the test's own namespace are in sight. */
export function pidsOf(command: RegExp): number[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && command.test(readOrEmpty(`/proc/${name}/cmdline`)))
    .map(Number);
}

function bytesOf(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch {
    return Buffer.alloc(0);
  }
}

const readOrEmpty = (path: string) => String(bytesOf(path)).replaceAll('\0', ' ');

/** containerd removes the folders of ended containers at any moment. */
function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (error.code === 'ENOENT') return [];
    throw error;
  }
}

/** The regular files below a folder that hold the text. No link is followed. */
export function filesHolding(text: string, folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return filesHolding(text, path);
    return entry.isFile() && bytesOf(path).includes(text) ? [path] : [];
  });
}

/** What is left of the changes that these lines announced. */
export function leftovers(announced: string): string[] {
  const [, id] = /the bridge tender(\w+)/.exec(announced) ?? [];
  const [, disk] = /what containers write in (.*)/.exec(announced) ?? [];
  if (!id || !disk) throw new Error(`the changes were not announced:\n${announced}`);
  const lines = (text: string) => text.split('\n').filter((line) => line.includes(id));
  return [
    ...pidsOf(/^\S*(containerd|kubelet)|^(sleep|httpd) |^tender-guard/).map((pid) =>
      readOrEmpty(`/proc/${pid}/cmdline`),
    ),
    ...lines(readFileSync('/proc/self/mountinfo', 'utf8')),
    ...lines(execFileSync('ip', ['link'], { encoding: 'utf8' })),
    ...execFileSync('nft', ['list tables'], { encoding: 'utf8' }).split('\n').filter(Boolean),
    ...execFileSync('ip', ['link'], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => / tender-\d/.test(line)),
    ...globSync([`/sys/fs/cgroup/tender-${id}`, `/sys/fs/cgroup/*/tender-${id}`, `/run/tender-${id}`]),
    ...globSync([`/sys/fs/cgroup/{,*/}tender-${id}-{guard,firewall}`, '/run/tender-guard']),
    ...[disk, `${disk}.ext4`].filter((path) => existsSync(path)),
  ];
}
