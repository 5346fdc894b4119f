import { temporaryFolder } from '@tender/harness';
import { onTestFinished } from 'vitest';
import { Servers, type ServersOptions } from './servers/servers.js';

/** They stop when the test ends. */
export async function openServers(
  dataDir = temporaryFolder(),
  options: ServersOptions = {},
): Promise<Servers> {
  const servers = await Servers.open(dataDir, { randomPorts: true, ...options });
  onTestFinished(() => servers.stop());
  return servers;
}
