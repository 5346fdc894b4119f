import { sh } from './shell.js';

const LISTINGS = {
  nftables: 'nft --stateless list ruleset 2>/dev/null',
  iptables: 'iptables-nft -S; iptables-legacy -S',
  interfaces: 'ip -brief -4 address; ls /sys/class/net',
  routes: 'ip -4 route show table all',
  sysctls:
    'grep -r . /proc/sys/net/ipv4/conf/*/{forwarding,route_localnet,proxy_arp} /proc/sys/kernel/panic* /proc/sys/vm/overcommit_memory',
  mounts: "cut -d ' ' -f 2,3 /proc/mounts | grep -v -e ^/run/user -e ^/run/credentials -e binfmt_misc",
  loopDevices: 'losetup --list --noheadings --output BACK-FILE',
  cgroups: "find /sys/fs/cgroup -type d -name 'tender*' -not -name '*.service'",
  run: "find /run -maxdepth 1 -name 'tender-*'",
  processes:
    "pgrep --list-full '^(containerd-shim|kubelet|nft|sleep|tender-guard)' || :; pgrep --full --count '^[^ ]*containerd --config' || :",
};

/** What a loan may change, read without any of Tender's code. */
export async function readHostState(): Promise<Record<string, string>> {
  const state: Record<string, string> = {};
  for (const [name, command] of Object.entries(LISTINGS)) state[name] = await sh(command);
  return state;
}
