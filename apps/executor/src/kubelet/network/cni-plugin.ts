import { join } from 'node:path';
import { writeJsonFile } from '@tender/host-os';
import type { Programs } from '../host/programs.js';
import { shellWord, writeShellScript } from '../host/script.js';
import type { Layout } from '../layout.js';
import { GATEWAY } from './addresses.js';
import { TABLE } from './ruleset.js';

const NAME = 'tender';
const CNI_VERSION = '0.4.0';

/**
 * Gives each pod a routed veth pair, so that all its traffic passes the table. The standard plugins would turn on
 * forwarding for the whole host. It runs without the executor, which may be down, and a pair goes with its pod.
 */
export function installCniPlugin(layout: Layout, programs: Programs, isNat: boolean): void {
  const [ip, nft, nsenter] = [programs.ip, programs.nft, programs.nsenter].map(shellWord);
  writeShellScript(
    join(layout.cniBin, NAME),
    `set -e
case $CNI_COMMAND in
  ADD) ;;
  VERSION) echo '{"cniVersion":"${CNI_VERSION}","supportedVersions":["${CNI_VERSION}"]}'; exit ;;
  *) exit 0 ;;
esac
${nft} list chain ${TABLE} from-pods >/dev/null
pod=\${CNI_ARGS#*K8S_POD_NAME=}
read -r address link <${shellWord(layout.addresses)}/"\${pod%%;*}"
${ip} link delete "$link" 2>/dev/null || :
${ip} -batch - <<END
link add $link group ${layout.linkGroup} multicast off type veth peer name $CNI_IFNAME netns $CNI_NETNS
address add ${GATEWAY}/32 dev $link
link set $link up
route add $address/32 dev $link
END
echo 1 >/proc/sys/net/ipv4/conf/$link/forwarding
${isNat ? 'echo 1 >/proc/sys/net/ipv4/conf/$link/route_localnet' : ''}
${nsenter} --net="$CNI_NETNS" ${ip} -batch - <<END
address add $address/32 dev $CNI_IFNAME
link set $CNI_IFNAME up
route add default via ${GATEWAY} dev $CNI_IFNAME onlink
END
printf '{"cniVersion":"${CNI_VERSION}","interfaces":[{"name":"%s","sandbox":"%s"}],"ips":[{"version":"4","interface":0,"address":"%s/32"}]}' "$CNI_IFNAME" "$CNI_NETNS" "$address"`,
  );
  const config = { cniVersion: CNI_VERSION, name: NAME, plugins: [{ type: NAME }] };
  writeJsonFile(join(layout.cniConfig, `${NAME}.conflist`), config);
}
