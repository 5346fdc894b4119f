import { isIPv4, isIPv6, SocketAddress } from 'node:net';

/** Unspecified, loopback, link-local and link-local multicast, in canonical text. */
const FORBIDDEN = /^(0\.0\.0\.0$|127\.|169\.254\.|224\.0\.0\.|::1?$|fe[89ab][\da-f]:|ff[\da-f]2:)/;

export const familyOf = (address: string) => (address.includes(':') ? 'IPv6' : 'IPv4');

/** The address in canonical form, or undefined if the API server would refuse a whole object that held it. */
export function usableAddress(text: string): string | undefined {
  const address = isIPv6(text)
    ? new SocketAddress({ address: text, family: 'ipv6' }).address.replace(/^::ffff:(?=\d+\.)/, '')
    : // Kubernetes reads leading zeros as decimal.
      text.replace(/(?<=^|\.)0+(?=\d)/g, '');
  return (isIPv4(address) || isIPv6(address)) && !FORBIDDEN.test(address) ? address : undefined;
}
