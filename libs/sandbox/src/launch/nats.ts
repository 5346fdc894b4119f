import type { BusAddress } from '@tender/bus';
import {
  accountJwts,
  accountsConfig,
  credsText,
  ensureKeys,
  forgetExpiredRevocations,
  hostsAccountOf,
  issueNatsCertificate,
  MAX_PAYLOAD_BYTES,
  natsFile,
  readRevocations,
  recordIssuer,
  recordLocation,
  type NatsCertificate,
  type NatsKeys,
  type NatsUser,
} from '@tender/credentials';
import {
  isLoopback,
  localHostOf,
  LOOPBACK,
  writeJsonFile,
  writePrivateFile,
  type Endpoint,
} from '@tender/host-os';
import { hostAndPort } from '@tender/kube';
import type { Servers } from '../servers/servers.js';
import { probeNats } from './probe.js';

/** The server's own 2 s are too few for a distant host, or for many that connect at once. */
const HANDSHAKE_TIMEOUT_S = 10;

export interface NatsOptions {
  /** By default loopback. Without a port: the previous one, else 4222, else any that is free. */
  readonly listen?: Endpoint;
  /** Where hosts reach it. By default, where it listens. */
  readonly advertise?: Endpoint;
  /** Requires TLS on loopback too. Other addresses always use TLS. */
  readonly tls?: boolean;
  /** In place of a generated one. It must cover the advertised host. */
  readonly certificate?: NatsCertificate;
}

export interface Nats extends BusAddress {
  readonly user: NatsUser;
}

/** The services' user, as `--nats-creds-file` takes it. */
export const natsCredsFile = (dataDir: string) => natsFile(dataDir, 'services.creds');

/** Starts nats-server with JetStream. After a stop, it comes back with the same port, users and revocations. */
export function startNats(servers: Servers, options: NatsOptions = {}): Promise<Nats> {
  return servers.withFreePorts(() => launch(servers, options));
}

async function launch(servers: Servers, options: NatsOptions): Promise<Nats> {
  const { dataDir } = servers;
  const programs = await servers.programs(['nats-server']);
  const host = options.listen?.host ?? LOOPBACK;
  const port = options.listen?.port ?? (await servers.port('nats', 4222));
  const advertisedHost = options.advertise?.host ?? localHostOf(host);

  const needsTls = options.tls || !isLoopback(host) || !isLoopback(advertisedHost);
  const certificate =
    options.certificate ?? (needsTls ? await issueNatsCertificate(dataDir, [advertisedHost]) : undefined);
  const scheme = certificate ? 'tls' : 'nats';
  const local = {
    url: `${scheme}://${hostAndPort(localHostOf(host), port)}`,
    ...(certificate && { ca: certificate.ca, tlsName: advertisedHost }),
  };
  const advertisedUrl = `${scheme}://${hostAndPort(advertisedHost, options.advertise?.port ?? port)}`;
  recordLocation(dataDir, { local, advertisedUrl });

  const keys = await ensureKeys(dataDir);
  const nats = { ...local, user: keys.account.user };
  writePrivateFile(natsCredsFile(dataDir), credsText(nats.user));
  recordIssuer(dataDir, { seed: hostsAccountOf(keys).seed, url: advertisedUrl, ca: local.ca });
  const config = await writeNatsConfig(dataDir, hostAndPort(host, port), keys, certificate);
  await servers.start({
    name: 'nats-server',
    program: programs['nats-server'],
    args: ['--config', config, '--jetstream', '--store_dir', servers.folder('nats')],
    // The server accepts clients only once JetStream has recovered its store.
    checkReady: () => probeNats(nats),
  });
  return nats;
}

export async function writeNatsConfig(
  dataDir: string,
  listen: string,
  keys: NatsKeys,
  tls?: NatsCertificate,
) {
  forgetExpiredRevocations(dataDir, Date.now());
  return writeJsonFile(natsFile(dataDir, 'server.conf'), {
    listen,
    max_payload: MAX_PAYLOAD_BYTES,
    authorization: { timeout: HANDSHAKE_TIMEOUT_S },
    tls: tls && { cert_file: tls.certFile, key_file: tls.keyFile, timeout: HANDSHAKE_TIMEOUT_S },
    resolver: 'MEMORY',
    ...accountsConfig(keys, await accountJwts(keys, { revocations: readRevocations(dataDir) })),
  });
}
