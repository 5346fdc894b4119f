import { existsSync, readFileSync } from 'node:fs';
import { isIP, isIPv4 } from 'node:net';
import { POD_NAME_SERVERS } from './addresses.js';

const RESOLV_CONF = '/etc/resolv.conf';
/** systemd-resolved's stub answers only the host, and this file lists the servers behind it. */
const SYSTEMD_STUB = '127.0.0.53';
const SYSTEMD_RESOLV_CONF = '/run/systemd/resolve/resolv.conf';

export interface Resolvers {
  /** Those that the host's own programs ask. */
  readonly ofHost: readonly string[];
  /** Those that can answer pods, which have IPv4 only. */
  readonly forPods: readonly string[];
  /** The search domains and options. */
  readonly otherLines: readonly string[];
}

export function readResolvers(): Resolvers {
  const read = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
  return resolversOf(read(RESOLV_CONF), read(SYSTEMD_RESOLV_CONF));
}

export function resolversOf(resolvConf: string, systemdResolvConf: string): Resolvers {
  const ofHost = nameServersIn(resolvConf);
  const source = ofHost.includes(SYSTEMD_STUB) ? systemdResolvConf : resolvConf;
  return {
    ofHost,
    forPods: nameServersIn(source).filter(isIPv4).slice(0, POD_NAME_SERVERS.length),
    otherLines: source.match(/^(search|options)[ \t].*\S/gm) ?? [],
  };
}

/** With none, a resolver asks the host itself. */
function nameServersIn(resolvConf: string): string[] {
  const named = Array.from(
    resolvConf.matchAll(/^nameserver[ \t]+([^\s%#;]+)/gm),
    ([, address = '']) => address,
  );
  const valid = named.filter((address) => isIP(address));
  return valid.length > 0 ? valid : ['127.0.0.1'];
}

/** What the kubelet gives to pods. */
export function podResolvConfOf({ forPods, otherLines }: Resolvers, isNat: boolean): string {
  const servers = isNat ? POD_NAME_SERVERS.slice(0, forPods.length) : forPods;
  return [...servers.map((address) => `nameserver ${address}`), ...otherLines, ''].join('\n');
}
