import { hash } from 'node:crypto';
import { existsSync, globSync } from 'node:fs';
import { copyFile, mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder, findDebianMirror, installInCache, runTool, type FindOptions } from '@tender/host-os';
import { PAYLOAD } from './parts.js';

const SUITE = 'trixie';
const PACKAGES = [
  ...['linux-image-cloud-amd64', 'systemd', 'systemd-sysv', 'udev', 'dbus', 'kmod', 'sudo', 'procps'],
  ...['containerd', 'runc', 'containernetworking-plugins', 'nftables', 'iproute2', 'e2fsprogs'],
  // For the stand-ins, and for the image.
  ...['iptables', 'busybox-static', 'dnsmasq-base', 'podman', 'aardvark-dns', 'ca-certificates'],
];

const UNIT = `[Unit]
After=multi-user.target
[Service]
ExecStartPre=/bin/mount /dev/vdb ${PAYLOAD}
ExecStart=/bin/sh ${PAYLOAD}/start
ExecStopPost=/bin/systemctl poweroff --force --force
StandardInput=tty
TTYPath=/dev/ttyS0
[Install]
WantedBy=multi-user.target
`;

export interface RootDisk {
  readonly disk: string;
  readonly kernel: string;
  readonly initrd: string;
}

/** Debian with systemd, which runs the payload's `start` and powers off. It is built once, into the per-user cache. */
export async function findRootDisk({ progress, signal }: FindOptions): Promise<RootDisk> {
  const name = `guest-${SUITE}-${hash('sha256', JSON.stringify([PACKAGES, UNIT])).slice(0, 8)}`;
  const filesIn = (folder: string) => ({
    disk: join(folder, 'root.img'),
    kernel: join(folder, 'vmlinuz'),
    initrd: join(folder, 'initrd.img'),
  });
  const cached = filesIn(join(cacheFolder(), name));
  if (existsSync(cached.disk)) return cached;

  progress?.(`Building ${name} into ${cacheFolder()}`);
  await installInCache(name, async (prefix) => {
    const [root, files] = [join(prefix, 'root'), filesIn(prefix)];
    await mkdir(root, { recursive: true });
    const bootstrap = ['--variant=minbase', `--include=${PACKAGES.join()}`, SUITE, root];
    // In namespaces of its own, so that its mounts and the packages' scripts end with it.
    const isolated = ['--mount', '--pid', '--fork', '--kill-child', '--mount-proc', 'debootstrap'];
    await runTool('unshare', [...isolated, ...bootstrap, await findDebianMirror()], { signal });
    const units = join(root, 'etc/systemd/system');
    await mkdir(join(root, PAYLOAD));
    await writeFile(join(root, 'etc/hostname'), 'guest\n');
    await writeFile(join(root, 'etc/hosts'), '127.0.0.1 localhost guest\n');
    await writeFile(join(units, 'payload.service'), UNIT);
    await symlink('../payload.service', join(units, 'multi-user.target.wants/payload.service'));
    for (const unit of ['serial-getty@ttyS0.service', 'apt-daily.timer', 'apt-daily-upgrade.timer'])
      await symlink('/dev/null', join(units, unit));
    for (const kind of ['vmlinuz', 'initrd.img'])
      for (const file of globSync(join(root, 'boot', `${kind}-*`))) await copyFile(file, join(prefix, kind));
    await runTool('mkfs.ext4', ['-q', '-d', root, files.disk, '16G'], { signal });
    await rm(root, { recursive: true });
  });
  return cached;
}
