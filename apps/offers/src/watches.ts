import type { KubeObject, Node, Pod } from '@tender/contracts';
import { Reflector, type ReflectorOptions } from '@tender/kube';
import type { Ledger } from './ledger.js';
import type { OffersContext } from './settings.js';

export type Watch = Pick<Reflector<KubeObject>, 'synced' | 'problem'>;

/** Feeds the ledger from the API server. `onChange` runs after each object. */
export function startWatches(
  { kube, log }: OffersContext,
  ledger: Ledger,
  signal: AbortSignal,
  onChange: () => void,
): Watch[] {
  const watch = <T extends KubeObject>({
    upsert,
    remove,
    ...what
  }: Omit<ReflectorOptions<T>, 'log' | 'signal'>) =>
    new Reflector<T>(kube, {
      ...what,
      log,
      signal,
      upsert(object) {
        upsert(object);
        onChange();
      },
      remove(uid) {
        remove(uid);
        onChange();
      },
    });
  return [
    watch<Node>({
      path: '/api/v1/nodes',
      upsert: (node) => ledger.observeNode(node),
      remove: (uid) => ledger.forgetNode(uid),
    }),
    // One watch over all pods: with two, a pod could be missing from both as it is bound.
    watch<Pod>({
      path: '/api/v1/pods',
      upsert: (pod) => ledger.observePod(pod, performance.now()),
      remove: (uid) => ledger.forgetPod(uid, performance.now()),
    }),
  ];
}
