import { randomUUID } from 'node:crypto';
import { NAMES, refOf, type PodRef } from '@tender/contracts';
import { fencePod, ignoring, isTransient, listPages, podPath } from '@tender/kube';
import { awaitsScheduler, conditionOf, type Pod } from '@tender/kube-model';
import type { OffersContext } from './settings.js';

/** Whether some pod of this scheduler was placed by a Binding, which sets the condition. */
export async function hasPlacedPods(context: OffersContext, signal: AbortSignal): Promise<boolean> {
  for await (const { items } of listOwnPods(context, 'spec.nodeName!=', signal))
    if (items.some((pod) => conditionOf(pod, 'PodScheduled')?.status === 'True')) return true;
  return false;
}

export async function listPendingPods(context: OffersContext, signal: AbortSignal): Promise<PodRef[]> {
  const pods: PodRef[] = [];
  for await (const { items } of listOwnPods(context, 'spec.nodeName=', signal)) {
    // A pod that was marked Failed while pending has changed since any claim on it.
    pods.push(...items.filter((pod) => awaitsScheduler(pod, context.settings.schedulerName)).map(refOf));
  }
  return pods;
}

/** Any change to the pod will do, so where a policy refuses status writes, an annotation is tried. */
export async function fenceByAnyWrite(
  { kube }: OffersContext,
  pod: PodRef,
  signal: AbortSignal,
): Promise<void> {
  await fencePod(kube, pod, { signal }).catch(async (refusal: unknown) => {
    if (isTransient(refusal)) throw refusal;
    const annotations = { [NAMES.fenceAnnotation]: randomUUID() };
    const metadata = { uid: pod.uid, resourceVersion: pod.version, annotations };
    await kube
      .patch(podPath(pod), 'merge', { metadata }, { signal })
      .catch(ignoring(404, 409))
      .catch((error: unknown) => {
        throw new AggregateError([refusal, error]);
      });
  });
}

function listOwnPods({ kube, settings }: OffersContext, where: string, signal: AbortSignal) {
  const query = { fieldSelector: `spec.schedulerName=${settings.schedulerName},${where}` };
  return listPages<Pod>(kube, '/api/v1/pods', { query, signal });
}
