import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { Kubeconfig, loadKubeconfig } from '@tender/kube';
import { load } from 'js-yaml';

/** The files that kubectl would read. It passes over those that are missing or empty. */
export function kubectlFiles({ KUBECONFIG }: NodeJS.ProcessEnv): string[] {
  const files = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  return files.filter((file) => file && statSync(file, { throwIfNoEntry: false })?.size);
}

/** Merges the files as kubectl does: of each name, and of `current-context`, the first one counts. */
export function mergeKubeconfigs(files: readonly string[], context: string | undefined): Kubeconfig {
  const [only, ...more] = files;
  if (only && more.length === 0 && !context) return loadKubeconfig(only);
  const parts = files.map(readPart);
  const config = new Kubeconfig();
  config.loadFromOptions({
    clusters: parts.flatMap(({ part }) => part.clusters),
    users: parts.flatMap(({ part }) => part.users),
    contexts: parts.flatMap(({ part }) => part.contexts),
    currentContext: context ?? parts.find(({ part }) => part.currentContext)?.part.currentContext,
  });
  const fault = faultOfContext(config);
  if (fault) throw new Error(`cannot use the kubeconfig ${files.join(delimiter)}: ${fault}`);
  const { name } = config.getCurrentUser() ?? {};
  config.tokenFile = parts.flatMap(({ users }) => users).find((user) => user.name === name)?.tokenFile;
  return config;
}

/** One file need not be whole: its context's cluster or user may be in another. */
function readPart(file: string) {
  const text = readFileSync(file, 'utf8');
  try {
    const part = new Kubeconfig();
    part.loadFromString(text);
    part.makePathsAbsolute(dirname(file));
    const { users } = load(text) as { users?: { name: string; user?: { tokenFile?: string } }[] | null };
    return {
      part,
      users: (users ?? []).map(({ name, user }) => ({
        name,
        tokenFile: user?.tokenFile && resolve(dirname(file), user.tokenFile),
      })),
    };
  } catch {
    // The cause may quote the file, and the file holds credentials.
    throw new Error(`cannot use the kubeconfig ${file}: it is not valid`);
  }
}

function faultOfContext(config: Kubeconfig): string | undefined {
  const name = config.getCurrentContext();
  if (!name) return 'it has no current-context';
  const context = config.getContextObject(name);
  if (!context) return `it has no context "${name}"`;
  if (context.user && !config.getCurrentUser()) return `it has no user "${context.user}"`;
  return URL.canParse(config.getCurrentCluster()?.server ?? '')
    ? undefined
    : `it has no URL for the cluster "${context.cluster}"`;
}
