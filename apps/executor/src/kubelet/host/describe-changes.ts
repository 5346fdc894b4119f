import { LENT_POD_SUBNET } from '@tender/contracts';
import { layoutOf } from '../layout.js';
import { TABLE } from '../network/ruleset.js';
import type { KubeletOptions } from '../settings.js';
import { CGROUP_ROOT } from './cgroups.js';
import { privateFolders } from './mount-namespace.js';

/** What lending changes on this host, for its owner to read beforehand. */
export function describeChanges({ folder, settings }: Pick<KubeletOptions, 'folder' | 'settings'>): string[] {
  const layout = layoutOf(folder);
  const reach = ['the public internet', "this host's name servers", ...settings.allowNetwork].join(', ');
  return [
    'run a containerd and a kubelet of its own as root, each with a port on loopback',
    `add the bridge ${layout.bridge} with the range ${LENT_POD_SUBNET}, and a veth for each pod`,
    ...(settings.podNetwork === 'nat'
      ? [
          `add the nftables table ${TABLE}, by which pods reach ${reach} and nothing else`,
          'forward packets for pods alone, and add rules that pass them at the end of any firewall chain that drops by default',
        ]
      : [`add the nftables table ${TABLE}, by which pods reach this host and nothing beyond it`]),
    `put containers in the cgroup ${layout.cgroup} under ${CGROUP_ROOT}`,
    `mount a tmpfs at ${layout.run} for secrets and sockets; other mounts are in a private namespace`,
    `reserve the lent disk as the file ${layout.diskImage}, and mount it through a loop device`,
    `keep images, logs and what containers write in ${layout.disk}`,
    `make these empty folders if they are missing, and leave them: ${Object.keys(privateFolders(layout)).join(', ')}`,
  ];
}
