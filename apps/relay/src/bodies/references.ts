import { containersOf } from '@tender/kube-model';
import {
  Unresolved,
  type Content,
  type Lookup,
  type ObjectRef,
  type PlacedPod,
  type Reference,
  type TokenRef,
  type Volume,
} from './inputs.js';

export type Projection = NonNullable<NonNullable<Volume['projected']>['sources']>[number];

export const objectRef = (pod: PlacedPod, kind: ObjectRef['kind'], name = ''): ObjectRef => ({
  kind,
  namespace: pod.metadata.namespace,
  name,
});

export function tokenRef(
  { metadata: { namespace, name, uid }, spec }: PlacedPod,
  { audience, expirationSeconds }: NonNullable<Projection['serviceAccountToken']>,
): TokenRef {
  const serviceAccount = spec.serviceAccountName || 'default';
  return { kind: 'token', pod: { namespace, name, uid }, serviceAccount, audience, expirationSeconds };
}

export function keyOf(reference: Reference): string {
  return JSON.stringify(
    reference.kind === 'token'
      ? [reference.pod.uid, reference.audience, reference.expirationSeconds]
      : [reference.kind, reference.namespace, reference.name],
  );
}

export function describe(reference: Reference): string {
  return reference.kind === 'token'
    ? `a token for the ServiceAccount ${reference.pod.namespace}/${reference.serviceAccount}`
    : `the ${reference.kind} ${reference.namespace}/${reference.name}`;
}

/** A volume that the relay fills, in the form of a projected one. Nothing for any other volume. */
export function asProjected({ configMap, secret, downwardAPI, projected }: Volume): Volume['projected'] {
  if (configMap) return { defaultMode: configMap.defaultMode, sources: [{ configMap }] };
  if (downwardAPI) return { defaultMode: downwardAPI.defaultMode, sources: [{ downwardAPI }] };
  if (!secret) return projected;
  return { defaultMode: secret.defaultMode, sources: [{ secret: { ...secret, name: secret.secretName } }] };
}

/** Everything that must be read before the pod can be rendered. It may hold repeats. */
export function referencesOf(pod: PlacedPod): Reference[] {
  const { spec } = pod;
  const projections = (spec.volumes ?? []).flatMap((volume) => asProjected(volume)?.sources ?? []);
  const wholes = containersOf(spec).flatMap(({ envFrom = [] }) => envFrom);
  const keys = containersOf(spec).flatMap(({ env = [] }) => env.flatMap(({ valueFrom }) => valueFrom ?? []));
  const named = (kind: ObjectRef['kind'], uses: ({ name?: string } | undefined)[]) =>
    uses.flatMap((use) => (use?.name ? objectRef(pod, kind, use.name) : []));
  return [
    ...named('ConfigMap', [
      ...projections.map(({ configMap }) => configMap),
      ...wholes.map(({ configMapRef }) => configMapRef),
      ...keys.map(({ configMapKeyRef }) => configMapKeyRef),
    ]),
    ...named('Secret', [
      ...projections.map(({ secret }) => secret),
      ...wholes.map(({ secretRef }) => secretRef),
      ...keys.map(({ secretKeyRef }) => secretKeyRef),
      ...(spec.imagePullSecrets ?? []),
    ]),
    ...projections.flatMap(({ serviceAccountToken: token }) => (token ? tokenRef(pod, token) : [])),
  ];
}

const NOTHING: Content = { data: new Map() };

/** An optional object that does not exist is empty. */
export function contentOf(lookup: Lookup, reference: ObjectRef, optional: boolean | undefined): Content {
  const content = reference.name ? lookup.object(reference) : undefined;
  if (!content && !optional) throw new Unresolved(`${describe(reference)} does not exist`, reference);
  return content ?? NOTHING;
}

export const missingKey = (reference: ObjectRef, key: string) =>
  new Unresolved(`${describe(reference)} has no key ${key}`, reference);
