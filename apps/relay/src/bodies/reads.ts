import type { AuthenticationV1TokenRequest, V1Secret } from '@kubernetes/client-node';
import { ignoring, path, type KubeClient } from '@tender/kube';
import type { ConfigMap, Stored, Wire } from '@tender/kube-model';
import { toBase64, type Content, type ObjectRef, type TokenRef } from './inputs.js';
import type { ReadResult } from './shared-reads.js';

/** A request that hangs takes up a worker that other pods need. */
const TIMEOUT_MS = 10_000;
const RENEW_AT_SHARE_OF_LIFE = 0.8;
const RENEW_AT_LATEST_MS = 24 * 3_600_000;
const DEFAULT_TOKEN_SECONDS = 3600;
/** The injected volume asks for this, which the API server takes for a year. A finished pod may stay for days. */
const EXTENDED_TOKEN_SECONDS = 3607;

export async function readObject(
  kube: KubeClient,
  { kind, namespace, name }: ObjectRef,
  { signal, refreshMs }: { signal: AbortSignal; refreshMs: number },
): Promise<ReadResult<Content | undefined>> {
  const resource = kind === 'Secret' ? 'secrets' : 'configmaps';
  // A pull secret's name is not validated, and these two would name another path.
  const object = /^\.\.?$/.test(name)
    ? undefined
    : await kube
        .get<ConfigMap & Stored<V1Secret>>(path`/api/v1/namespaces/${namespace}/${resource}/${name}`, {
          signal,
          timeoutMs: TIMEOUT_MS,
        })
        .catch(ignoring(404));
  if (!object) return { value: undefined, version: '', goodForMs: refreshMs };
  const entries = Object.entries(object.data ?? {});
  const value = {
    type: object.type,
    data: new Map(kind === 'Secret' ? entries : entries.map(([key, text]) => [key, toBase64(text)])),
    binaryData: new Map(Object.entries(object.binaryData ?? {})),
  };
  return { value, version: object.metadata.resourceVersion, goodForMs: refreshMs };
}

export async function requestToken(
  kube: KubeClient,
  { pod, serviceAccount, audience, expirationSeconds: asked = DEFAULT_TOKEN_SECONDS }: TokenRef,
  signal: AbortSignal,
): Promise<ReadResult<string>> {
  const expirationSeconds = asked === EXTENDED_TOKEN_SECONDS ? DEFAULT_TOKEN_SECONDS : asked;
  const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name: pod.name, uid: pod.uid };
  const { spec, status } = await kube.create<Wire<AuthenticationV1TokenRequest>>(
    path`/api/v1/namespaces/${pod.namespace}/serviceaccounts/${serviceAccount}/token`,
    { spec: { audiences: audience ? [audience] : [], expirationSeconds, boundObjectRef } },
    { signal, timeoutMs: TIMEOUT_MS },
  );
  if (!status?.token) throw new Error('the API server gave none');
  // The server may have shortened the life. Its expiry time is not used, as the two clocks may differ.
  const lifeMs = (spec?.expirationSeconds ?? expirationSeconds) * 1000;
  return {
    value: status.token,
    version: status.token,
    goodForMs: Math.min(lifeMs * RENEW_AT_SHARE_OF_LIFE, RENEW_AT_LATEST_MS),
  };
}
