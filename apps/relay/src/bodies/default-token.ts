import type { PodSpec } from '@tender/kube-model';
import type { Volume } from './inputs.js';

/** The ServiceAccount admission plugin names its volume so. */
const INJECTED_PREFIX = 'kube-api-access-';

/**
 * The spec without the API token that admission gives to every pod, unless the pod asked for it. The rest of that
 * volume, `ca.crt` and `namespace`, is no secret and stays.
 */
export function withoutDefaultToken(spec: PodSpec): PodSpec {
  if (spec.automountServiceAccountToken === true || !spec.volumes) return spec;
  return { ...spec, volumes: spec.volumes.map(withoutToken) };
}

function withoutToken(volume: Volume): Volume {
  const { name, projected } = volume;
  if (!projected || !name.startsWith(INJECTED_PREFIX)) return volume;
  const sources = projected.sources?.filter(({ serviceAccountToken: token }) => !token || token.audience);
  return { ...volume, projected: { ...projected, sources } };
}
