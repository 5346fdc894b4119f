import { readFileSync } from 'node:fs';
import { ETCD_ON_ANY_ARCHITECTURE, LOOPBACK } from '@tender/host-os';
import type { Servers } from '../servers/servers.js';
import type { Certificates } from './certificates.js';
import { probe } from './probe.js';

/** Starts a one-member etcd whose two ports both demand a client certificate. Returns its URL. */
export async function startEtcd(
  servers: Servers,
  program: string,
  certificates: Certificates,
): Promise<string> {
  const { caFile, etcd, etcdClient } = certificates;
  const url = `https://${LOOPBACK}:${await servers.port('etcd', 2379)}`;
  const peerUrl = `https://${LOOPBACK}:${await servers.port('etcd-peer', 2380)}`;
  const tlsFlags = (prefix: string) => [
    `--${prefix}cert-file=${etcd.certFile}`,
    `--${prefix}key-file=${etcd.keyFile}`,
    `--${prefix}trusted-ca-file=${caFile}`,
    `--${prefix}client-cert-auth`,
  ];
  const tls = {
    ca: readFileSync(caFile),
    cert: readFileSync(etcdClient.certFile),
    key: readFileSync(etcdClient.keyFile),
  };
  await servers.start({
    name: 'etcd',
    program,
    args: [
      '--name=sandbox',
      `--data-dir=${servers.folder('etcd')}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=sandbox=${peerUrl}`,
      ...tlsFlags(''),
      ...tlsFlags('peer-'),
      '--enable-grpc-gateway=false',
      '--logger=zap',
    ],
    env: ETCD_ON_ANY_ARCHITECTURE,
    checkReady: () => probe(`${url}/health`, tls),
  });
  return url;
}
