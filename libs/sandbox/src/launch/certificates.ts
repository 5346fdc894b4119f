import { generateKeyPairSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { LOOPBACK } from '../servers/ports.js';
import { writePrivateFile } from '../servers/private-files.js';
import type { Servers } from '../servers/servers.js';
import { credentialFile } from './tokens.js';

const DAY_MS = 24 * 60 * 60 * 1000;
const VALID_DAYS = 3650;
const SAN_DNS = 2;
const SAN_IP = 7;

export interface KeyPairFiles {
  readonly certFile: string;
  readonly keyFile: string;
}

interface Uses {
  readonly serverAuth?: true;
  readonly clientAuth?: true;
}

export interface Certificates {
  readonly caFile: string;
  readonly apiServer: KeyPairFiles;
  readonly etcd: KeyPairFiles;
  readonly etcdClient: KeyPairFiles;
  readonly serviceAccountKeyFile: string;
  /** The authority of users' certificates. It is a second one, so that no user's certificate opens etcd. */
  readonly clientCaFile: string;
  /** What the API server shows when it asks a Node for logs. */
  readonly kubeletClient: KeyPairFiles;
}

/** The control plane's keys and certificates, made on first use. The servers' cover loopback and `hosts`. */
export async function lastingCertificates(
  servers: Servers,
  hosts: readonly string[] = [],
): Promise<Certificates> {
  const pair = (name: string) => ({
    certFile: credentialFile(servers, `${name}.crt`),
    keyFile: credentialFile(servers, `${name}.key`),
  });
  const files = {
    caFile: credentialFile(servers, 'ca.crt'),
    apiServer: pair('kube-apiserver'),
    etcd: pair('etcd'),
    etcdClient: pair('etcd-client'),
    serviceAccountKeyFile: credentialFile(servers, 'service-accounts.key'),
    clientCaFile: credentialFile(servers, 'client-ca.crt'),
    kubeletClient: pair('kubelet-client'),
  };
  if (!existsSync(files.caFile)) await generateForServers(files, hosts);
  if (!existsSync(files.clientCaFile)) await generateForClients(files);
  return files;
}

async function generateForServers(files: Certificates, hosts: readonly string[]): Promise<void> {
  const { cert, issue } = await newAuthority('tender-sandbox-ca', hosts);
  await issue(files.apiServer, 'kube-apiserver', { serverAuth: true });
  await issue(files.etcd, 'etcd', { serverAuth: true, clientAuth: true });
  await issue(files.etcdClient, 'etcd-client', { clientAuth: true });

  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writePrivateFile(
    files.serviceAccountKeyFile,
    privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  );
  // Written last, because it marks the set as whole.
  writePrivateFile(files.caFile, cert);
}

async function generateForClients(files: Certificates): Promise<void> {
  const { cert, issue } = await newAuthority('tender-sandbox-client-ca');
  await issue(files.kubeletClient, 'kube-apiserver-kubelet-client', { clientAuth: true }, 'system:masters');
  writePrivateFile(files.clientCaFile, cert);
}

async function newAuthority(authorityName: string, hosts: readonly string[] = []) {
  // Only a folder's first start needs this library, so only that one pays for loading it.
  const { generate } = await import('selfsigned');
  const common = {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + VALID_DAYS * DAY_MS),
  } as const;
  // The authority's key is never stored, so no further certificate can be made to reach etcd.
  const ca = await generate([{ name: 'commonName', value: authorityName }], {
    ...common,
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });

  const issue = async (to: KeyPairFiles, name: string, uses: Uses, group?: string) => {
    const groups = group ? [{ name: 'organizationName', value: group }] : [];
    const issued = await generate([{ name: 'commonName', value: name }, ...groups], {
      ...common,
      ca: { key: ca.private, cert: ca.cert },
      extensions: [
        { name: 'keyUsage', digitalSignature: true, critical: true },
        { name: 'extKeyUsage', ...uses },
        { name: 'subjectAltName', altNames: altNamesOf([LOOPBACK, 'localhost', ...hosts]) },
      ],
    });
    writePrivateFile(to.certFile, issued.cert);
    writePrivateFile(to.keyFile, issued.private);
  };
  return { cert: ca.cert, issue };
}

export const altNamesOf = (hosts: readonly string[]) =>
  [...new Set(hosts)].map((host) =>
    isIP(host) ? ({ type: SAN_IP, ip: host } as const) : ({ type: SAN_DNS, value: host } as const),
  );
