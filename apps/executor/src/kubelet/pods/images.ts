import type { PodBody } from '@tender/contracts';
import { digestOf } from '../layout.js';

// A static pod cannot have pull secrets, and the kubelet would share credentials and images among all pods. So
// an image that a pod has credentials for goes by a registry name of that pod's own, which leads to the real one.
export const ALIAS_DOMAIN = 'pull.tender.invalid';

const DEFAULT_REGISTRY = 'docker.io';
const DEFAULT_REGISTRY_SERVER = 'registry-1.docker.io';
const REGISTRY = /^([-a-zA-Z0-9.]+|\[[0-9a-fA-F:]+\])(:\d+)?$/;

export interface Credential {
  readonly username: string;
  readonly password: string;
}

export interface ImageName {
  readonly registry: string;
  readonly repository: string;
  /** `:tag`, `@digest`, both or neither. */
  readonly version: string;
}

export function parseImage(image: string): ImageName {
  const [first = '', ...rest] = image.split('/');
  const hasRegistry = rest.length > 0 && (first === 'localhost' || /[.:A-Z]/.test(first));
  const registry = hasRegistry ? canonical(first) : DEFAULT_REGISTRY;
  if (!REGISTRY.test(registry) || registry.toLowerCase().includes(ALIAS_DOMAIN))
    throw new Error(`the image ${image} does not name a valid registry`);
  const [, path = '', version = ''] = /^([^:@]*)(.*)$/s.exec(hasRegistry ? rest.join('/') : image) ?? [];
  const isOfficial = registry === DEFAULT_REGISTRY && !path.includes('/');
  return { registry, repository: isOfficial ? `library/${path}` : path, version };
}

const canonical = (registry: string) =>
  [`index.${DEFAULT_REGISTRY}`, DEFAULT_REGISTRY_SERVER].includes(registry) ? DEFAULT_REGISTRY : registry;

export const aliasOf = (uid: string, { registry, repository }: ImageName) =>
  `${digestOf(JSON.stringify([uid, registry, repository]), 32)}.${ALIAS_DOMAIN}`;

/** Always in full, since containerd would take a name such as `sha256:ab` for the ID of any image that it has. */
export function imageForKubelet(uid: string, image: string, isPrivate: boolean): string {
  const name = parseImage(image);
  return `${isPrivate ? aliasOf(uid, name) : name.registry}/${name.repository}${name.version}`;
}

export function serverOf({ registry }: ImageName): string {
  if (/^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(registry)) return `http://${registry}`;
  return `https://${registry === DEFAULT_REGISTRY ? DEFAULT_REGISTRY_SERVER : registry}`;
}

/** Those whose key matches as the kubelet has it: `*` within a label of the host, and a prefix of the path. */
export function credentialsFor(name: ImageName, registries: PodBody['registries']): Credential[] {
  return registries
    .flatMap((auths) => Object.entries(auths))
    .filter(([key]) => {
      const [host = '', ...path] = key.replace(/^https?:\/\//, '').split('/');
      const prefix = path.join('/').replace(/^v[12](\/|$)/, '');
      return hostMatches(canonical(host), name.registry) && name.repository.startsWith(prefix);
    })
    .map(([, { username, password }]) => ({ username, password }));
}

function hostMatches(pattern: string, host: string): boolean {
  const [patterns, labels] = [pattern.split(/[.:]/), host.split(/[.:]/)];
  return patterns.length === labels.length && patterns.every((it, i) => labelMatches(it, labels[i] ?? ''));
}

/** Not a regular expression: a pattern with many stars must not stall the executor. */
function labelMatches(pattern: string, label: string): boolean {
  const [head = '', ...parts] = pattern.split('*');
  const tail = parts.pop();
  if (tail === undefined) return pattern === label;
  let position = head.length;
  for (const part of parts) {
    const found = label.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return label.startsWith(head) && label.slice(position).endsWith(tail);
}
