import { isDeepStrictEqual } from 'node:util';
import { hasCode } from '@tender/kube';
import type { Namespace } from '@tender/kube-model';
import { clearKind } from './clear-kind.js';
import { mapConcurrently } from './concurrently.js';
import { conditionsOf, mergeConditions, obstacleOf, type Findings } from './conditions.js';
import type { Discovery } from './discovery.js';
import { nameOf, PODS } from './kinds.js';
import { AWAITS_LATE_CREATES, namespacePath, readNamespace, type Outcome, type Pass } from './pass.js';
import { vacateLentHosts } from './vacate.js';

/** The API server puts it on every namespace, for whoever does this job. */
const FINALIZER = 'kubernetes';
const WRITE_ATTEMPTS = 5;
const FINALIZE_MS = 30_000;

/** One pass of the stock controller's whole job. */
export async function endNamespace(pass: Pass, discovery: Discovery): Promise<Outcome> {
  const namespace = await readNamespace(pass);
  // Someone has waived the deletion of the content.
  if (!namespace.spec?.finalizers?.length) return vacateLentHosts(pass);

  // Pods need not wait: a late one is found by the next pass, before anything that it relies on has gone.
  const pods = await clearKind(pass, PODS);
  if (pass.settledAt === undefined) return AWAITS_LATE_CREATES;

  const { kinds, failures, census } = await discovery.since(pass.settledAt);
  const podsAreGone = pods.objects.length === 0 && pods.error === undefined;
  const rest = podsAreGone ? kinds.filter((kind) => nameOf(kind) !== nameOf(PODS)) : [];
  const remains = await mapConcurrently(rest, async (kind) =>
    (await census.isUnused(kind)) ? [] : clearKind(pass, kind),
  );
  const findings = { discoveryFailures: failures, remains: [pods, ...remains.flat()] };
  const reported = await update(pass, namespace, 'status', (current) => withConditions(current, findings));
  const obstacle = obstacleOf(findings);
  if (obstacle) return obstacle;
  // The watch may show the namespace gone before the answer is in, and that must not cut the request short.
  await update({ ...pass, signal: AbortSignal.timeout(FINALIZE_MS) }, reported, 'finalize', withoutFinalizer);
  return { kind: 'finalized' };
}

function withConditions(namespace: Namespace, findings: Findings): Namespace {
  const { status } = namespace;
  const conditions = mergeConditions(
    status?.conditions ?? [],
    conditionsOf(findings),
    new Date().toISOString(),
  );
  return { ...namespace, status: { ...status, phase: 'Terminating', conditions } };
}

function withoutFinalizer(namespace: Namespace): Namespace {
  const finalizers = namespace.spec?.finalizers?.filter((finalizer) => finalizer !== FINALIZER);
  return { ...namespace, spec: { ...namespace.spec, finalizers } };
}

/** Writes the change, if it is one. The object's UID and version keep it from undoing anyone else's. */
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
