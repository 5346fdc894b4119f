import { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from './errors.js';

/** Loads a kubeconfig, and refuses one that names no usable server. */
export function loadKubeconfig(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
    checkContext(config);
  } catch (error) {
    // After its first line, a YAML error quotes the file, and the file holds credentials.
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`cannot use the kubeconfig ${file}: ${messageOf(error).split('\n')[0]}`);
  }
  return config;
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
    throw new Error(`its server "${cluster.server}" is not an http or https URL`);
  }
}
