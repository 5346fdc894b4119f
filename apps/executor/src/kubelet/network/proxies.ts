import { lookup } from 'node:dns/promises';
import { urlToHttpOptions } from 'node:url';
import type { Policy } from './ruleset.js';

const DEFAULT_PORTS: Record<string, number> = { 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** The owner's, which the daemons obey. */
export const proxyVariables = (env = process.env) =>
  Object.fromEntries(Object.entries(env).filter(([name]) => /^(https?|no)_proxy$/i.test(name)));

/** None, if the name cannot be resolved now. */
export async function addressesOf(url: URL): Promise<string[]> {
  const found = await lookup(urlToHttpOptions(url).hostname ?? '', { all: true }).catch(() => []);
  return found.map(({ address }) => address).sort();
}

export async function findProxies(): Promise<Policy['proxies']> {
  const urls = Object.entries(proxyVariables())
    .filter(([name]) => /^http/i.test(name))
    // Go takes a bare host for an http proxy.
    .flatMap(([, value = '']) => URL.parse(value.includes('://') ? value : `http://${value}`) ?? []);
  const proxies = urls.map(async (url) => {
    const port = Number(url.port) || (DEFAULT_PORTS[url.protocol] ?? 80);
    return (await addressesOf(url)).map((address) => ({ address, port }));
  });
  return (await Promise.all(proxies)).flat();
}
