import { isIPv6 } from 'node:net';

/** As they stand in a URL. */
export const hostAndPort = (host: string, port: number | string) =>
  `${isIPv6(host) ? `[${host}]` : host}:${port}`;
