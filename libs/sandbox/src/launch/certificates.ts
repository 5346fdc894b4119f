import { generateKeyPairSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { makeCertificate, type CertificateOptions, type KeyPairFiles } from '@tender/credentials';
import { LOOPBACK, writePrivateFile } from '@tender/host-os';
import type { Servers } from '../servers/servers.js';
import { credentialFile } from './tokens.js';

export interface Certificates {
  readonly caFile: string;
  readonly apiServer: KeyPairFiles;
  readonly etcd: KeyPairFiles;
  readonly etcdClient: KeyPairFiles;
  readonly serviceAccountKeyFile: string;
  /** The CA for client certificates. It is separate, so that no user's certificate is valid for etcd. */
  readonly clientCaFile: string;
  /** The API server's client certificate for fetching a Node's logs. */
  readonly kubeletClient: KeyPairFiles;
}

/** The control plane's keys and certificates, made on first use. The servers' cover loopback and `hosts`. */
export async function ensureCertificates(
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
  // Written last: its presence means that the other files exist.
  writePrivateFile(files.caFile, cert);
}

async function generateForClients(files: Certificates): Promise<void> {
  const { cert, issue } = await newAuthority('tender-sandbox-client-ca');
  await issue(files.kubeletClient, 'kube-apiserver-kubelet-client', { clientAuth: true }, 'system:masters');
  writePrivateFile(files.clientCaFile, cert);
}

async function newAuthority(authorityName: string, hosts: readonly string[] = []) {
  // The authority's key is never stored, so no further certificate can be made to reach etcd.
  const signer = await makeCertificate(authorityName, { authority: true });
  const issue = async (to: KeyPairFiles, name: string, uses: CertificateOptions['uses'], group?: string) => {
    const covered = [LOOPBACK, 'localhost', ...hosts];
    const { cert, key } = await makeCertificate(name, { signer, uses, group, hosts: covered });
    writePrivateFile(to.certFile, cert);
    writePrivateFile(to.keyFile, key);
  };
  return { cert: signer.cert, issue };
}
