import type { PodBody } from '@tender/contracts';
import { z } from 'zod';
import { fromBase64, Unresolved, type Content, type Rendering } from './inputs.js';
import { contentOf, describe, objectRef } from './references.js';

type Logins = PodBody['registries'][number];

const Login = z
  .object({ username: z.string().nullish(), password: z.string().nullish(), auth: z.string().nullish() })
  .refine(({ auth }) => !auth || fromBase64(auth).includes(':'))
  .transform(({ username, password, auth }) => {
    if (!auth) return { username: username ?? '', password: password ?? '' };
    const [user = '', ...rest] = fromBase64(auth).split(':');
    return { username: user, password: rest.join(':') };
  });
const Auths = z.record(z.string(), Login);
const DockerConfig = z.object({ auths: Auths.nullish() }).transform(({ auths }) => auths ?? {});

/** As for a kubelet, a pull secret that is missing or of another type is passed over: the image may be public. */
export function renderRegistries(rendering: Rendering): Logins[] {
  const names = new Set(rendering.pod.spec.imagePullSecrets?.map(({ name }) => name));
  return [...names].flatMap((name) => {
    const reference = objectRef(rendering.pod, 'Secret', name);
    const content = contentOf(rendering, reference, true);
    try {
      const logins = loginsOf(content);
      return logins ? [logins] : [];
    } catch {
      // The parser's own message would quote the secret.
      throw new Unresolved(`${describe(reference)} does not hold a valid Docker config`, reference);
    }
  });
}

function loginsOf({ type, data }: Content): Logins | undefined {
  const json = (key: string): unknown => JSON.parse(fromBase64(data.get(key) ?? ''));
  if (type === 'kubernetes.io/dockerconfigjson') return DockerConfig.parse(json('.dockerconfigjson'));
  if (type === 'kubernetes.io/dockercfg') return Auths.parse(json('.dockercfg'));
  return undefined;
}
