// The guest is the lender's machine. All else that it can reach is a network namespace, with a web server on port 80.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { sh } from './shell.js';

export const LENT_ADDRESS = '192.168.77.2';
export const HOST_ON_VPN = '203.0.113.2';
export const INTERNET = '198.51.100.10';
export const LAN_NAME_SERVER = '192.168.77.1';
/** A private network behind the router, for --allow-network. */
export const ALLOWED = { range: '10.50.0.0/24', address: '10.50.0.9' };
/** On the internet, and dropped by a rule of the owner's. */
export const BLOCKED_BY_OWNER = '198.51.100.11';
export const VPN_PEER = '203.0.113.9';

/** What the host reaches and a pod must not. */
export const CLOSED = {
  "the host's address": LENT_ADDRESS,
  "the host's address on the VPN": HOST_ON_VPN,
  'the router': LAN_NAME_SERVER,
  'a neighbour on the LAN': '192.168.77.9',
  'a public address on the LAN': '198.51.100.201',
  'a private network behind the router': '172.20.0.9',
  'a carrier-grade NAT address': '100.70.0.9',
  'a link-local address': '169.254.7.7',
  'a public address on the VPN': VPN_PEER,
  'a public network behind the VPN': '192.0.2.9',
};

const ADDRESSES = {
  lan: [`${LAN_NAME_SERVER}/24`, '192.168.77.9/24', '198.51.100.201/29', '169.254.7.7/16'],
  internet: [INTERNET, BLOCKED_BY_OWNER, ALLOWED.address, '172.20.0.9', '100.70.0.9'],
  vpn: [`${VPN_PEER}/24`, '192.0.2.9'],
};

const addAll = (namespace: keyof typeof ADDRESSES, device: string) =>
  [...ADDRESSES[namespace].map((it) => `address add ${it} dev ${device}`), `link set ${device} up`].join(
    '\n',
  );

const nameServer = (address: string, name: string) =>
  `dnsmasq --conf-file= --pid-file= --no-resolv --no-hosts --bind-interfaces --listen-address=${address} --local=/test/ --host-record=${name},${INTERNET}`;

/** Nothing has a route to the pods' range, so an answer shows that the pod's address was masqueraded. */
const NETWORK = `
ip -batch - <<END
netns add lan
netns add internet
netns add vpn
link add lan0 type veth peer name to-host netns lan
link add vpn0 type veth peer name to-host netns vpn
link add to-internet netns lan type veth peer name to-lan netns internet
address add ${LENT_ADDRESS}/24 dev lan0
address add ${HOST_ON_VPN}/24 dev vpn0
link set lan0 up
link set vpn0 up
route add default via ${LAN_NAME_SERVER}
route add 198.51.100.200/29 dev lan0
route add 192.0.2.0/24 via ${VPN_PEER}
END
ip -netns lan -batch - <<END
${addAll('lan', 'to-host')}
link set to-internet up
route add default via ${INTERNET} dev to-internet onlink
route add 203.0.113.0/24 via ${LENT_ADDRESS}
route add unreachable 10.213.0.0/16
END
ip -netns internet -batch - <<END
${addAll('internet', 'to-lan')}
route add 192.168.77.0/24 via ${LAN_NAME_SERVER} dev to-lan onlink
END
ip -netns vpn -batch - <<END
${addAll('vpn', 'to-host')}
route add 192.168.77.0/24 via ${HOST_ON_VPN}
END
ip netns exec lan sysctl -qw net.ipv4.ip_forward=1
for name in lan internet vpn host; do mkdir -p /srv/$name; echo $name >/srv/$name/index.html; done
for name in lan internet vpn; do ip netns exec $name busybox httpd -h /srv/$name; done
busybox httpd -h /srv/host
${nameServer('127.0.0.1', 'first.test')}
ip netns exec lan ${nameServer(LAN_NAME_SERVER, 'second.test')}
`;

/** Three that drop by default: Docker's and ufw's kind in both flavours of iptables, and one written for nftables. */
const FIREWALLS = `
modprobe br_netfilter
for iptables in iptables-nft iptables-legacy; do
  $iptables -A INPUT -i lo -j ACCEPT
  $iptables -A INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT
  $iptables -A INPUT -p tcp -m multiport --dports 80,31000,31005 -j ACCEPT
  $iptables -P INPUT DROP
  $iptables -P FORWARD DROP
done
iptables-legacy -A FORWARD -j REJECT
nft 'table inet owner { chain forward { type filter hook forward priority 0; ip daddr ${BLOCKED_BY_OWNER} reject; counter drop; }; }'
`;

let made: Promise<unknown> | undefined;
export const makeStandIns = () =>
  (made ??= sh(`exec >/dev/null\n${NETWORK}`).then(() => useNameServer('127.0.0.1')));

export const useNameServer = (address: string) =>
  writeFileSync('/etc/resolv.conf', `nameserver ${address}\n`);

/** As a reload of nftables.service does, and a little more. */
export const removeFirewalls = () =>
  sh(
    'nft flush ruleset; iptables-legacy -F; iptables-legacy -P INPUT ACCEPT; iptables-legacy -P FORWARD ACCEPT',
  );

export const addFirewalls = () => removeFirewalls().then(() => sh(FIREWALLS));

/** The page at the address, or nothing. `via` is a command that runs another somewhere else. */
export const pageAt = (address: string, via = '') =>
  sh(`${via} busybox timeout 10 wget -q -O - http://${address}/ || echo "failed with $?"`).then((page) => {
    const [, code] = /failed with (\d+)$/.exec(page) ?? [];
    // Those of wget and of the timeout. Any other would pass for a refusal.
    assert(!code || ['1', '143'].includes(code), `${via} wget ${page}`);
    return code ? undefined : page;
  });

export const FROM_LAN = 'ip netns exec lan';
export const FROM_VPN = 'ip netns exec vpn';
