import { once } from 'node:events';
import { get as getHttp, type IncomingMessage } from 'node:http';
import { get as getHttps, type RequestOptions } from 'node:https';
import { connectToNats, type BusAddress } from '@tender/bus';

const PROBE_TIMEOUT_MS = 5_000;

/** Throws unless a GET of the URL is answered with 200. */
export async function probe(url: string, options: RequestOptions = {}): Promise<void> {
  const get = url.startsWith('https:') ? getHttps : getHttp;
  const request = get(url, { ...options, agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  response.destroy();
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}`);
}

/** Throws unless NATS admits a connection. */
export async function probeNats(address: BusAddress): Promise<void> {
  const connection = await connectToNats(address, { reconnect: false, timeout: PROBE_TIMEOUT_MS });
  await connection.close();
}
