import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeJsonFile, writePrivateFile } from '@tender/host-os';
import { shellWord, writeShellScript } from '../host/script.js';
import type { Layout } from '../layout.js';
import { ALIAS_DOMAIN, serverOf, type Credential, type ImageName } from './images.js';

const PROVIDER = 'pull-credentials';
const API_VERSION = 'credentialprovider.kubelet.k8s.io/v1';

/** The kubelet asks this program at each pull from an alias. Gives the kubelet's flags. */
export function installCredentialProvider({ run, registries }: Layout): string[] {
  writeShellScript(
    join(run, PROVIDER),
    `read -r request
image=\${request#*'"image":"'}
read -r response <${shellWord(registries)}/"\${image%%/*}"/credentials.json && printf %s "$response"`,
  );
  const config = writeJsonFile(join(run, `${PROVIDER}.json`), {
    apiVersion: 'kubelet.config.k8s.io/v1',
    kind: 'CredentialProviderConfig',
    providers: [
      {
        name: PROVIDER,
        apiVersion: API_VERSION,
        matchImages: [`*.${ALIAS_DOMAIN}`],
        defaultCacheDuration: '0s',
      },
    ],
  });
  return [`--image-credential-provider-config=${config}`, `--image-credential-provider-bin-dir=${run}`];
}

/** Tells containerd where the alias leads, and the kubelet how to sign in there. */
export function writeAlias(
  layout: Layout,
  alias: string,
  name: ImageName,
  credentials: readonly Credential[],
) {
  const folder = join(layout.registries, alias);
  // The kubelet takes one credential for each pattern, and tries all that match, the longest first.
  const auth = credentials
    .slice(0, name.repository.length)
    .map(
      (it, index) => [`${alias}/${name.repository.slice(0, name.repository.length - index)}`, it] as const,
    );
  const response = {
    apiVersion: API_VERSION,
    kind: 'CredentialProviderResponse',
    cacheKeyType: 'Image',
    auth: Object.fromEntries(auth),
  };
  writePrivateFile(join(folder, 'credentials.json'), `${JSON.stringify(response)}\n`);
  const server = JSON.stringify(serverOf(name));
  writePrivateFile(join(folder, 'hosts.toml'), `server = ${server}\n[host]\n`);
}

export function removeAlias(layout: Layout, alias: string): void {
  rmSync(join(layout.registries, alias), { recursive: true, force: true });
}
