import { join } from 'node:path';
import { credsText, ensureKeys, issueNatsCertificate, recordLocation } from '@tender/credentials';
import { LOOPBACK, writePrivateFile } from '@tender/host-os';
import { hostAndPort } from '@tender/kube';
import type { Servers } from '../servers/servers.js';
import { ensureCertificates } from './certificates.js';
import { writeKubeconfig } from './kubeconfig.js';
import { natsCredsFile, writeNatsConfig, type Nats } from './nats.js';
import { credentialFile, ensureToken, writeTokenTable } from './tokens.js';

/** Where the containers reach one another, and where the user reaches the API server. */
export interface ComposeAddresses {
  readonly etcd: URL;
  readonly apiServer: URL;
  readonly nats: URL;
  readonly publishedPort: number;
}

/**
 * Writes the sandbox's credentials for servers that Compose starts in separate containers. A second run keeps
 * every key and token. Returns the services' kubeconfig and NATS address.
 */
export async function writeComposeCredentials(
  servers: Servers,
  addresses: ComposeAddresses,
): Promise<{ kubeconfig: string; nats: Nats }> {
  ensureToken(servers, 'console');
  return {
    kubeconfig: await writeForControlPlane(servers, addresses),
    nats: await writeForNats(servers.dataDir, addresses.nats),
  };
}

async function writeForControlPlane(servers: Servers, { etcd, apiServer, publishedPort }: ComposeAddresses) {
  const { caFile } = await ensureCertificates(servers, [etcd.hostname, apiServer.hostname]);
  writeTokenTable(servers, ['admin', 'controller-manager', 'tender']);
  const write = (user: string, server: string, file = credentialFile(servers, `${user}.kubeconfig`)) =>
    writeKubeconfig(file, { server, token: ensureToken(servers, user), caFile });
  write('admin', `https://${LOOPBACK}:${publishedPort}`, join(servers.dataDir, 'kubeconfig'));
  write('controller-manager', apiServer.origin);
  return write('tender', apiServer.origin);
}

async function writeForNats(dataDir: string, { href: url, hostname, port }: URL): Promise<Nats> {
  const certificate = await issueNatsCertificate(dataDir, [hostname]);
  const keys = await ensureKeys(dataDir);
  const local = { url, ca: certificate.ca };
  recordLocation(dataDir, { local, advertisedUrl: url });
  writePrivateFile(natsCredsFile(dataDir), credsText(keys.account.user));
  // The container's command line overrides this address, so that other containers can connect.
  await writeNatsConfig(dataDir, hostAndPort(LOOPBACK, Number(port)), keys, certificate);
  return { ...local, user: keys.account.user };
}
