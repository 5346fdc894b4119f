import { retryDelayMs, sleep } from '@tender/async';
import { hasCode, isTransient, messageOf, path } from '@tender/kube';
import { lead, type Leadership } from './leader.js';
import type { Phase, ServiceContext } from './service.js';

const READ_TIMEOUT_MS = 5000;

/**
 * Like `lead`, for a service that an account made for an earlier release does not cover. Until it may use its
 * Lease and list the `collections`, it says what it lacks and keeps trying, and the other services run on.
 */
export async function leadOncePermitted(
  context: ServiceContext,
  collections: readonly string[],
  work: (leadership: Leadership) => Promise<boolean>,
): Promise<void> {
  const { name, log, settings, signal } = context;
  let lastProblem: string | undefined;
  const setPhase = (phase: Phase) => {
    // Another try must not make the process unready.
    if (phase !== 'starting') lastProblem = undefined;
    if (lastProblem === undefined) context.setPhase(phase);
  };
  for (let failures = 1; !signal.aborted; failures++) {
    const errors = await failedReads(context, collections);
    if (errors.length === 0) {
      try {
        return await lead({ ...context, setPhase }, work);
      } catch (error) {
        if (!(error instanceof Error && hasCode(error.cause, 403))) throw error;
        errors.push(error.cause);
      }
    }
    if (signal.aborted) return;
    const refusals = errors.filter((error) => hasCode(error, 403));
    const problem =
      refusals.length > 0
        ? `${name} lacks a permission, and waits for it (see docs/${name}.md): ${refusals.map(messageOf).join('; ')}`
        : `cannot start yet: ${messageOf(errors[0])}`;
    if (problem !== lastProblem) log.warn(problem);
    lastProblem = problem;
    // With the stock controllers off, the cluster depends on this service.
    if (refusals.length > 0 && !settings.replaceControllers) context.setPhase('forbidden');
    await sleep(retryDelayMs(errors[0], failures), signal);
  }
}

/** Those that were refused or got no answer. */
async function failedReads({ kube, name, settings, signal }: ServiceContext, collections: readonly string[]) {
  const lease = path`/apis/coordination.k8s.io/v1/namespaces/${settings.leaseNamespace}/leases/${settings.schedulerName}-${name}`;
  const options = { query: { limit: 1 }, signal, timeoutMs: READ_TIMEOUT_MS };
  const reads = await Promise.allSettled([lease, ...collections].map((one) => kube.get(one, options)));
  return reads
    .flatMap((read): unknown[] => (read.status === 'rejected' ? [read.reason] : []))
    .filter((error) => hasCode(error, 403) || isTransient(error));
}
