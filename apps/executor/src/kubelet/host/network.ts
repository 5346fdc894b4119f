import { readFileSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { LENT_POD_SUBNET } from '@tender/contracts';
import { BRIDGE_NAME, type Layout } from '../layout.js';
import type { KubeletSettings } from '../settings.js';
import { runProgram } from './run-program.js';

const IP_FORWARD = '/proc/sys/net/ipv4/ip_forward';

export function cniConfigOf({ bridge }: Layout, mode: KubeletSettings['podNetwork']) {
  const nat = mode === 'nat';
  const ipam = { type: 'host-local', ranges: [[{ subnet: LENT_POD_SUBNET }]] };
  return {
    cniVersion: '0.4.0',
    name: 'tender',
    plugins: [
      { type: 'bridge', bridge, isDefaultGateway: true, ipMasq: nat, hairpinMode: nat, ipam },
      // The firewall plugin lets pods through on hosts that drop forwarded packets, as those with Docker do.
      ...(nat ? [{ type: 'portmap', capabilities: { portMappings: true } }, { type: 'firewall' }] : []),
    ],
  };
}

/** The bridges of every Tender that lends this host. */
export async function lentBridges(ip: string): Promise<string[]> {
  const links = z.array(z.object({ ifname: z.string() }));
  return links
    .parse(JSON.parse(await runProgram(ip, ['-json', 'link', 'show'])))
    .map(({ ifname }) => ifname)
    .filter((name) => BRIDGE_NAME.test(name));
}

export const isForwarding = () => readFileSync(IP_FORWARD, 'utf8').trim() === '1';

export function stopForwarding(): void {
  if (isForwarding()) writeFileSync(IP_FORWARD, '0');
}
