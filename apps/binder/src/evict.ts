import { FOREIGN_NAMES, type Eviction } from '@tender/contracts';
import { hasCode, ignoring, podPath, retrying } from '@tender/kube';
import { ATTEMPTS, type Api } from './bind.js';

/** Deletes the victim gracefully. False means that it had gone already; a namesake is never touched. */
export async function evict(
  { kube, signal }: Api,
  { victim }: Eviction,
  schedulerName: string,
  strict: boolean,
): Promise<boolean> {
  const { uid, namespace, name } = victim;
  const deleteOptions = { preconditions: { uid } };
  const persist = (request: () => Promise<object | undefined>) =>
    retrying(request, { attempts: ATTEMPTS, signal });
  const condition = {
    type: 'DisruptionTarget',
    status: 'True',
    reason: FOREIGN_NAMES.preemptionReason,
    message: `${schedulerName}: preempting to accommodate a higher priority pod`,
    lastTransitionTime: new Date().toISOString(),
  };
  // On a namesake, the UID in a patch is an attempt to change an immutable field: 422.
  const mark = () =>
    kube
      .patch<object>(
        `${podPath(victim)}/status`,
        'strategic',
        { metadata: { uid }, status: { conditions: [condition] } },
        { signal },
      )
      .catch(ignoring(404, 409, 422));

  if (!strict)
    return (
      !!(await persist(mark)) &&
      !!(await persist(() =>
        kube.delete<object>(podPath(victim), deleteOptions, { signal }).catch(ignoring(404, 409)),
      ))
    );

  // The Eviction API sets DisruptionTarget itself, and only if the budget lets the pod go.
  const eviction = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { namespace, name },
    deleteOptions,
  };
  const request = () =>
    kube.create<object>(`${podPath(victim)}/eviction`, eviction, { signal }).catch((error: unknown) => {
      // Here 429 is the budget's answer. The ledger will choose again, with fresher numbers.
      if (hasCode(error, 429)) return error;
      return ignoring(404, 409)(error);
    });
  const answer = await persist(request);
  if (answer instanceof Error) throw answer;
  if (answer) await persist(mark);
  return !!answer;
}
