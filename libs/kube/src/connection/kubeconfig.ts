import { accessSync, constants, readFileSync } from 'node:fs';
import { delimiter, dirname, resolve } from 'node:path';
import { KubeConfig, type Cluster } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { messageOf } from '../errors.js';
import { hostAndPort } from './host-and-port.js';

const IN_CLUSTER_SERVER = 'https://kubernetes.default.svc';

export class Kubeconfig extends KubeConfig {
  /** The current user's `tokenFile`, which the library does not read. */
  tokenFile?: string;
}

/**
 * Loads a kubeconfig, and refuses one that names no usable server. Several files are merged as kubectl does it: of
 * each name, and of `current-context`, the first one counts.
 */
export function loadKubeconfig(source: string | readonly string[], context?: string): Kubeconfig {
  const files = [source].flat();
  const parts = files.map((file) => withFileInError(file, () => readPart(file)));
  const config = new Kubeconfig();
  config.loadFromOptions({
    clusters: parts.flatMap(({ part }) => part.clusters.map(withInClusterAddress)),
    users: parts.flatMap(({ part }) => part.users),
    contexts: parts.flatMap(({ part }) => part.contexts),
    currentContext: context ?? parts.find(({ part }) => part.currentContext)?.part.currentContext,
  });
  return withFileInError(files.join(delimiter), () => {
    if (context && !config.getContextObject(context)) throw new Error(`it has no context "${context}"`);
    checkContext(config);
    const { name } = config.getCurrentUser() ?? {};
    config.tokenFile = parts.flatMap(({ users }) => users).find((user) => user.name === name)?.tokenFile;
    checkFiles(config);
    return config;
  });
}

/** Replaces the in-cluster DNS name by the address in the pod's environment, so it works while DNS is down. */
function withInClusterAddress(cluster: Cluster): Cluster {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (cluster.server !== IN_CLUSTER_SERVER || !host || !port) return cluster;
  return { ...cluster, server: `https://${hostAndPort(host, port)}` };
}

function withFileInError<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    // The cause may quote the file, and the file holds credentials.
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`cannot use the kubeconfig ${file}: ${safeMessageOf(error)}`);
  }
}

/** One file may be incomplete: its context's cluster or user may be in another. */
function readPart(file: string) {
  const part = new KubeConfig();
  part.loadFromFile(file);
  const { users } = load(readFileSync(file, 'utf8')) as {
    users?: { name: string; user?: { tokenFile?: string } }[] | null;
  };
  return {
    part,
    users: (users ?? []).map(({ name, user }) => ({
      name,
      tokenFile: user?.tokenFile && resolve(dirname(file), user.tokenFile),
    })),
  };
}

function checkFiles(config: Kubeconfig): void {
  const user = config.getCurrentUser();
  for (const file of [config.getCurrentCluster()?.caFile, user?.certFile, user?.keyFile, config.tokenFile])
    if (file) accessSync(file, constants.R_OK);
}

/** Even the first line of a YAML error can quote a value, so only its position is kept. */
function safeMessageOf(error: unknown): string {
  if (!(error instanceof Error) || error.name !== 'YAMLException') return messageOf(error);
  const { mark } = error as { mark?: { line: number; column: number } };
  return mark
    ? `it is not valid YAML at line ${mark.line + 1}, column ${mark.column + 1}`
    : 'it is empty, or is not one YAML document';
}

function checkContext(config: KubeConfig): void {
  const name = config.getCurrentContext();
  if (!name) throw new Error('it has no current-context');
  const context = config.getContextObject(name);
  if (!context) throw new Error(`its current-context "${name}" is not among its contexts`);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`its cluster "${context.cluster}" is not among its clusters`);
  if (context.user && !config.getCurrentUser())
    throw new Error(`its user "${context.user}" is not among its users`);
  if (!/^https?:$/.test(URL.parse(cluster.server)?.protocol ?? '')) {
    throw new Error(`its server is not an http or https URL`);
  }
  if (cluster.server.startsWith('http:') && !cluster.skipTLSVerify)
    throw new Error('its server uses plain http, which needs insecure-skip-tls-verify: true');
}
