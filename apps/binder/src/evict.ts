import { FOREIGN_NAMES, type Eviction } from '@tender/contracts';
import { hasCode, ignoring, podPath } from '@tender/kube';
import { retryingWrite, type Api } from './api.js';

/** Deletes the victim gracefully. False means that it had gone already; a new pod with its name is never touched. */
export async function evict(
  api: Api,
  { victim }: Eviction,
  schedulerName: string,
  strict: boolean,
): Promise<boolean> {
  const { kube, signal } = api;
  const { uid, namespace, name } = victim;
  const deleteOptions = { preconditions: { uid } };
  const condition = {
    type: 'DisruptionTarget',
    status: 'True',
    reason: FOREIGN_NAMES.preemptionReason,
    message: `${schedulerName}: preempting to accommodate a higher priority pod`,
    lastTransitionTime: new Date().toISOString(),
  };
  // On a new pod with that name, the UID in a patch is an attempt to change an immutable field: 422.
  const mark = () =>
    kube
      .patch<object>(
        `${podPath(victim)}/status`,
        'strategic',
        { metadata: { uid }, status: { conditions: [condition] } },
        { signal },
      )
      .catch(ignoring(404, 409, 422));

  const remove = () =>
    kube.delete<object>(podPath(victim), deleteOptions, { signal }).catch(ignoring(404, 409));
  if (!strict) return !!(await retryingWrite(api, mark)) && !!(await retryingWrite(api, remove));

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
  const answer = await retryingWrite(api, request);
  if (answer instanceof Error) throw answer;
  if (answer) await retryingWrite(api, mark);
  return !!answer;
}
