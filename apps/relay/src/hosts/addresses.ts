import { BlockList, isIPv6 } from 'node:net';
import { LENT_POD_SUBNET } from '@tender/contracts';
import type { Host } from './host.js';

function rangesOf(cidrs: readonly string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [network = '', bits] of cidrs.map((cidr) => cidr.split('/')))
    list.addSubnet(network, Number(bits), familyOf(network));
  return (address) => list.check(address, familyOf(address));
}

const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

// Kubernetes refuses these as endpoints, and one of them would cost a Service all its others.
const isSpecial = rangesOf([
  '0.0.0.0/8',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '224.0.0.0/3',
  '::/127',
  'fe80::/10',
  'ff00::/8',
]);

/** A pod's address makes a Service send traffic there, so a host cannot claim just any. */
export const isLentPodAddress = rangesOf([LENT_POD_SUBNET]);

/** The address that the host reports, if its invitation allows it. */
export function hostAddressOf({ report, invitation }: Host): string | undefined {
  const address = report?.loan.address;
  if (!address || isSpecial(address)) return undefined;
  return !invitation?.addresses || rangesOf(invitation.addresses)(address) ? address : undefined;
}
