import { isDeepStrictEqual } from 'node:util';
import { hasCode } from '@tender/kube';
import type { Namespace } from '@tender/kube-model';
import { clearKind } from './clear-kind.js';
import { mapConcurrently } from './concurrently.js';
import { blockerOf, conditionsOf, mergeConditions, type PassResult } from './conditions.js';
import { deleteLentPods } from './delete-lent-pods.js';
import type { Discovery } from './discovery.js';
import { nameOf, PODS } from './kinds.js';
import { AWAITS_LATE_CREATES, namespacePath, readNamespace, type Outcome, type Pass } from './pass.js';

/** The API server puts it on every namespace, for the namespace controller to remove. */
const FINALIZER = 'kubernetes';
const WRITE_ATTEMPTS = 5;
const FINALIZE_TIMEOUT_MS = 30_000;

/** One pass of what the stock namespace controller does: delete the content, then remove the finalizer. */
export async function finalizeNamespace(pass: Pass, discovery: Discovery): Promise<Outcome> {
  const namespace = await readNamespace(pass);
  // Someone has removed the finalizers, so the content is not to be deleted.
  if (!namespace.spec?.finalizers?.length) return deleteLentPods(pass);

  // Pods are deleted before the settle time. The next pass finds a late one before it deletes anything that the
  // pod uses.
  const pods = await clearKind(pass, PODS);
  if (pass.settledAt === undefined) return AWAITS_LATE_CREATES;

  const { kinds, failures, emptyKinds } = await discovery.since(pass.settledAt);
  const podsAreGone = pods.objects.length === 0 && pods.error === undefined;
  const rest = podsAreGone ? kinds.filter((kind) => nameOf(kind) !== nameOf(PODS)) : [];
  const remaining = await mapConcurrently(rest, async (kind) =>
    (await emptyKinds.isUnused(kind)) ? [] : clearKind(pass, kind),
  );
  const result = { discoveryFailures: failures, remaining: [pods, ...remaining.flat()] };
  const reported = await update(pass, namespace, 'status', (current) => withConditions(current, result));
  const blocker = blockerOf(result);
  if (blocker) return blocker;
  // The watch may show the namespace deleted before the reply arrives, which must not abort the request.
  await update(
    { ...pass, signal: AbortSignal.timeout(FINALIZE_TIMEOUT_MS) },
    reported,
    'finalize',
    withoutFinalizer,
  );
  return { kind: 'finalized' };
}

function withConditions(namespace: Namespace, result: PassResult): Namespace {
  const { status } = namespace;
  const conditions = mergeConditions(
    status?.conditions ?? [],
    conditionsOf(result),
    new Date().toISOString(),
  );
  return { ...namespace, status: { ...status, phase: 'Terminating', conditions } };
}

function withoutFinalizer(namespace: Namespace): Namespace {
  const finalizers = namespace.spec?.finalizers?.filter((finalizer) => finalizer !== FINALIZER);
  return { ...namespace, spec: { ...namespace.spec, finalizers } };
}

/**
 * Writes the change unless it is a no-op. The UID and resourceVersion prevent overwriting other writers'
 * changes.
 */
async function update(
  pass: Pass,
  known: Namespace,
  subresource: 'status' | 'finalize',
  change: (namespace: Namespace) => Namespace,
): Promise<Namespace> {
  const { kube, name, signal } = pass;
  for (let attempt = 1, current = known; ; attempt++, current = await readNamespace(pass)) {
    const wanted = change(current);
    if (isDeepStrictEqual(wanted, current)) return current;
    try {
      return await kube.replace(`${namespacePath(name)}/${subresource}`, wanted, { signal });
    } catch (error) {
      if (!hasCode(error, 404, 409) || attempt >= WRITE_ATTEMPTS) throw error;
    }
  }
}
