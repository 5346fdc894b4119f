import { z } from 'zod';
import { runProgram } from '../host/run-program.js';
import { BRIDGE_NAME, POD_LINK_NAME } from '../layout.js';
import { isIPv4Range, prefixLengthOf } from './addresses.js';

/** A VPN that takes all traffic does so with a few routes wider than this, such as 0.0.0.0/1. */
const WIDEST_LOCAL_PREFIX = 8;

const Link = z.object({
  ifindex: z.int(),
  ifname: z.string(),
  linkinfo: z.object({ info_kind: z.string().optional() }).optional(),
  addr_info: z.array(z.object({ family: z.string().optional(), local: z.string().optional() })),
});
const Hop = z.object({ dev: z.string().optional() });
const Route = Hop.extend({
  dst: z.string().default('default'),
  type: z.string().default('unicast'),
  nexthops: z.array(Hop).default([]),
});

export interface HostInterface {
  readonly index: number;
  readonly name: string;
  readonly isBridge: boolean;
  /** Its IPv4 addresses. */
  readonly addresses: readonly string[];
  /** A route to the internet leads through it. */
  readonly isUplink: boolean;
}

export interface HostNetwork {
  /** The owner's own, without loopback. */
  readonly interfaces: readonly HostInterface[];
  /** The bridges and veths of every Tender that lends this host. */
  readonly lentLinks: readonly string[];
  /** What the host has routes of its own to: its LANs and VPNs, whether their addresses are private or not. */
  readonly localRanges: readonly { readonly range: string; readonly device: string }[];
}

export async function readHostNetwork(ip: string): Promise<HostNetwork> {
  const list = async (...args: string[]): Promise<unknown> =>
    JSON.parse(await runProgram(ip, ['-json', ...args]));
  return hostNetworkOf(
    await list('-details', 'address', 'show'),
    await list('route', 'show', 'table', 'all'),
  );
}

/** From the JSON of `ip address` and `ip route`. */
export function hostNetworkOf(addressList: unknown, routeList: unknown): HostNetwork {
  const links = z.array(Link).parse(addressList);
  const routes = z
    .array(Route)
    .parse(routeList)
    .filter(({ type }) => type === 'unicast')
    .flatMap(({ dst, dev, nexthops }) =>
      [{ dev }, ...nexthops].flatMap(({ dev: device }) =>
        device && !isLentLink(device) ? { range: dst, device } : [],
      ),
    );
  const isLocal = ({ range }: { range: string }) =>
    range !== 'default' && prefixLengthOf(range) >= WIDEST_LOCAL_PREFIX;
  const uplinks = new Set(routes.filter((route) => !isLocal(route)).map(({ device }) => device));
  return {
    interfaces: links
      .filter(({ ifname }) => ifname !== 'lo' && !isLentLink(ifname))
      .map(({ ifindex, ifname, linkinfo, addr_info }) => ({
        index: ifindex,
        name: ifname,
        isBridge: linkinfo?.info_kind === 'bridge',
        addresses: addr_info.flatMap(({ local }) => (local && isIPv4Range(local) ? local : [])),
        isUplink: uplinks.has(ifname),
      })),
    lentLinks: links.map(({ ifname }) => ifname).filter(isLentLink),
    localRanges: routes.filter(isLocal),
  };
}

const isLentLink = (name: string) => BRIDGE_NAME.test(name) || POD_LINK_NAME.test(name);

/** Where host ports open. A lent address that the host lacks is a router's or a cloud's, which sends to the uplink. */
export function publishingAddressOf(lent: string, { interfaces }: HostNetwork): string | undefined {
  if (interfaces.some(({ addresses }) => addresses.includes(lent))) return lent;
  return interfaces.find(({ isUplink, addresses }) => isUplink && addresses.length > 0)?.addresses[0];
}
