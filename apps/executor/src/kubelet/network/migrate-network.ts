import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { executablesNamed, writePrivateFile } from '@tender/host-os';
import type { SystemTools } from '../host/programs.js';
import { runProgram } from '../host/run-program.js';
import type { Layout } from '../layout.js';
import { setForwarding } from './forwarding.js';
import { readHostNetwork } from './host-network.js';
import { addBridge } from './network-setup.js';

/**
 * Format 1 has its pods on the bridge, with the CNI plugins' iptables rules and ip_forward. They stay on the bridge,
 * where the table then covers them, and the rest is undone.
 */
export async function migrateNetwork(
  layout: Layout,
  programs: SystemTools,
  wasForwarding: boolean,
): Promise<void> {
  await addBridge(layout, programs);
  // They take the whole range to be on their link, and newer pods are not.
  writeFileSync(`/proc/sys/net/ipv4/conf/${layout.bridge}/proxy_arp`, '1');
  const [[save], [restore]] = [executablesNamed('iptables-save'), executablesNamed('iptables-restore')];
  const removal = save ? removalOfCniRules(await runProgram(save, [])) : '';
  if (restore && removal)
    await runProgram(restore, [
      '--wait',
      '--noflush',
      writePrivateFile(join(layout.run, 'cni-removal'), removal),
    ]);
  // A bridge that is no way to the internet has containers or virtual machines, which may have come to rely on it.
  const { interfaces } = await readHostNetwork(programs.ip);
  if (!wasForwarding && !interfaces.some(({ isBridge, isUplink }) => isBridge && !isUplink))
    setForwarding('all', false);
}

/** From the output of `iptables-save`, the input of `iptables-restore --noflush`. Other networks' rules stay. */
export function removalOfCniRules(saved: string): string {
  const tables = Array.from(saved.matchAll(/^(\*\w+)$(.*?)^COMMIT$/gms), ([, table = '', body = '']) => {
    const rules = body.match(/^-A (.*name: \\"tender\\".*|CNI-FORWARD -[sd] 10\.213\..*)$/gm) ?? [];
    const podChains = new Set(
      rules.flatMap((rule) => /-j (CNI-(?:DN-)?[0-9a-f]{16,})$/.exec(rule)?.[1] ?? []),
    );
    const commands = [
      ...rules.map((rule) => rule.replace('-A', '-D')),
      ...[...podChains].flatMap((chain) => [`-F ${chain}`, `-X ${chain}`]),
    ];
    return commands.length > 0 ? [table, ...commands, 'COMMIT', ''].join('\n') : '';
  });
  return tables.join('');
}
