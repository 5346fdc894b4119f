import { accessSync, constants, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { messageOf } from './errors.js';

export class Kubeconfig extends KubeConfig {
  /** The current user's `tokenFile`, which the library does not read. */
  tokenFile?: string;
}

/** Loads a kubeconfig, and refuses one that names no usable server. */
export function loadKubeconfig(file: string): Kubeconfig {
  const config = new Kubeconfig();
  try {
    config.loadFromFile(file);
    checkContext(config);
    config.tokenFile = tokenFileOf(file, config.getCurrentUser()?.name);
    checkFiles(config);
  } catch (error) {
    // The cause may quote the file, and the file holds credentials.
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`cannot use the kubeconfig ${file}: ${faultOf(error)}`);
  }
  return config;
}

function tokenFileOf(file: string, userName: string | undefined): string | undefined {
  const { users } = load(readFileSync(file, 'utf8')) as {
    users?: { name: string; user?: { tokenFile?: string } }[];
  };
  const tokenFile = users?.find(({ name }) => name === userName)?.user?.tokenFile;
  return tokenFile && resolve(dirname(file), tokenFile);
}

function checkFiles(config: Kubeconfig): void {
  const user = config.getCurrentUser();
  for (const file of [config.getCurrentCluster()?.caFile, user?.certFile, user?.keyFile, config.tokenFile])
    if (file) accessSync(file, constants.R_OK);
}

/** Even the first line of a YAML error can quote a value, so only its position is kept. */
function faultOf(error: unknown): string {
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
