import type { Claim, Pod } from '@tender/contracts';
import {
  fencePod,
  hasCode,
  ignoring,
  isTransient,
  messageOf,
  podPath,
  retrying,
  type KubeClient,
} from '@tender/kube';

/** Whichever it is, the claim's version of the pod no longer exists, so the ledger's watch ends the claim. */
export type Outcome =
  | { readonly kind: 'bound' }
  /** The pod changed or went, and a new claim follows if it needs one. */
  | { readonly kind: 'voided' }
  /** The API server would not take the Binding, and the pod is fenced. */
  | { readonly kind: 'refused'; readonly reason: string };

/** About three seconds. After that the room goes back, and the queue's backoff takes over. */
const ATTEMPTS = 6;

/** Posts the Binding. `repeated` means that another binder may have posted it already. */
export async function bind(
  kube: KubeClient,
  claim: Claim,
  repeated: boolean,
  signal: AbortSignal,
): Promise<Outcome> {
  const { pod, node } = claim;
  const binding = {
    metadata: { name: pod.name, namespace: pod.namespace, uid: pod.uid, resourceVersion: pod.version },
    target: { kind: 'Node', name: node },
  };
  let mayHaveLanded = repeated;
  const post = () =>
    kube.create(`${podPath(pod)}/binding`, binding, { signal }).catch((error: unknown) => {
      mayHaveLanded ||= isTransient(error) && !hasCode(error, 429);
      throw error;
    });
  try {
    await retrying(post, { attempts: ATTEMPTS, signal });
    return { kind: 'bound' };
  } catch (error) {
    // Even a 404 or 409 may come from a webhook or proxy with the pod unchanged. Only the fence makes sure.
    const reason = `The Binding to ${node} failed: ${messageOf(error)}`;
    if (await retrying(() => fencePod(kube, pod, { reason, signal }), { signal }))
      return { kind: 'refused', reason };
    return mayHaveLanded && (await isBound(kube, claim, signal)) ? { kind: 'bound' } : { kind: 'voided' };
  }
}

/** A repeat of a Binding that landed gets 409 too. This decides only the event, never the room. */
async function isBound(kube: KubeClient, { pod, node }: Claim, signal: AbortSignal): Promise<boolean> {
  const current = await retrying(() => kube.get<Pod>(podPath(pod), { signal }).catch(ignoring(404)), {
    signal,
  });
  return current?.metadata.uid === pod.uid && current.spec.nodeName === node;
}
