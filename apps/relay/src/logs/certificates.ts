import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { makeCertificate } from '@tender/credentials';
import { messageOf, type KubeClient } from '@tender/kube';
import type { ConfigMap } from '@tender/kube-model';
import { flagOf, UsageError } from '@tender/service';
import type { LogSettings } from './settings.js';

const CLUSTER_AUTHENTICATION = '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication';

export async function servingKeyPair(
  { logsTlsCert, logsTlsKey }: LogSettings,
  address: string,
): Promise<{ cert: string; key: string }> {
  if (logsTlsCert && logsTlsKey)
    return { cert: await readPem('logsTlsCert', logsTlsCert), key: await readPem('logsTlsKey', logsTlsKey) };
  if (logsTlsCert || logsTlsKey) throw new UsageError('--logs-tls-cert and --logs-tls-key need each other');
  return makeCertificate('tender-relay', { uses: { serverAuth: true }, hosts: [address] });
}

/** The authority of callers' certificates, in PEM. */
export async function readClientCa(
  kube: KubeClient,
  { logsClientCa }: LogSettings,
  signal: AbortSignal,
): Promise<string> {
  if (logsClientCa) {
    const pem = await readPem('logsClientCa', logsClientCa);
    if (!isCertificate(pem)) throw new UsageError('--logs-client-ca does not hold a certificate');
    return pem;
  }
  const { data } = await kube.get<ConfigMap>(CLUSTER_AUTHENTICATION, { signal, timeoutMs: 5000 });
  const pem = data?.['client-ca-file'];
  if (!pem) throw new Error('the cluster publishes no client CA');
  return pem;
}

function isCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}

function readPem(setting: keyof LogSettings, file: string): Promise<string> {
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new UsageError(`${flagOf(setting)} cannot be read: ${messageOf(error)}`);
  });
}
