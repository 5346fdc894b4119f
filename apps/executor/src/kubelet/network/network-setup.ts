import { LENT_POD_SUBNET } from '@tender/contracts';
import type { SystemTools } from '../host/programs.js';
import { runProgram } from '../host/run-program.js';
import { BRIDGE_NAME, type Layout } from '../layout.js';
import { GATEWAY, prefixLengthOf } from './addresses.js';
import { readHostNetwork } from './host-network.js';
import { NO_PASS_RULES, setPassRules } from './other-firewalls.js';

/** The bridges of every Tender that lends this host. */
export async function lentBridges(ip: string): Promise<string[]> {
  return (await readHostNetwork(ip)).lentLinks.filter((name) => BRIDGE_NAME.test(name));
}

/** The bridge marks the host as lent, and keeps packets for the pods' range from leaving it. */
export async function addBridge({ bridge, linkGroup }: Layout, { ip }: SystemTools): Promise<void> {
  if (!(await lentBridges(ip)).includes(bridge))
    await runProgram(ip, ['link', 'add', bridge, 'type', 'bridge']);
  await runProgram(ip, ['link', 'set', bridge, 'group', String(linkGroup), 'up']);
  await runProgram(ip, [
    'address',
    'replace',
    `${GATEWAY}/${prefixLengthOf(LENT_POD_SUBNET)}`,
    'dev',
    bridge,
  ]);
}

/** The bridge goes last, so that a clean-up that was cut short is taken up again. */
export async function removeNetwork(layout: Layout, programs: SystemTools): Promise<void> {
  const { ip, nft } = programs;
  if (!(await lentBridges(ip)).includes(layout.bridge)) return;
  await setPassRules(nft, NO_PASS_RULES);
  await runProgram(ip, ['link', 'set', layout.bridge, 'group', String(layout.linkGroup)]);
  await runProgram(ip, ['link', 'delete', 'group', String(layout.linkGroup)]);
}
