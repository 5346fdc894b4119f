import { Reflector } from '@tender/kube';
import type { KubeObject, Pod } from '@tender/kube-model';
import { now } from '@tender/service';
import type { PodDirectory } from './inspect/pod-directory.js';
import type { Ledger } from './ledger.js';
import type { OffersContext } from './settings.js';

export type Watch = Pick<Reflector<KubeObject>, 'synced' | 'problem'>;

interface Sink<T> {
  observe(object: T): void;
  forget(uid: string): void;
}

/** Feeds the ledger from the API server. `onChange` runs after each object. */
export function startWatches(
  { kube, log }: OffersContext,
  ledger: Ledger,
  directory: PodDirectory,
  signal: AbortSignal,
  onChange: () => void,
): Watch[] {
  const watch = <T extends KubeObject>(path: string, sink: Sink<T>, optional = false) =>
    new Reflector<T>(kube, {
      path,
      optional,
      log,
      signal,
      upsert(object) {
        sink.observe(object);
        onChange();
      },
      remove(uid) {
        sink.forget(uid);
        onChange();
      },
    });
  const { storage, objects } = ledger.cluster;
  return [
    watch('/api/v1/nodes', ledger.nodes),
    // One watch over all pods: with two, a pod could be missing from both as it is bound.
    watch<Pod>('/api/v1/pods', {
      observe(pod) {
        const at = now();
        directory.observe(pod, at);
        ledger.observePod(pod, at);
      },
      forget(uid) {
        directory.forget(uid);
        ledger.forgetPod(uid, now());
      },
    }),
    watch('/api/v1/namespaces', ledger.namespaces),
    watch('/api/v1/services', objects.services),
    watch('/api/v1/replicationcontrollers', objects.replicationControllers),
    watch('/apis/apps/v1/replicasets', objects.replicaSets),
    watch('/apis/apps/v1/statefulsets', objects.statefulSets),
    watch('/apis/policy/v1/poddisruptionbudgets', objects.budgets),
    watch('/api/v1/persistentvolumeclaims', storage.pvcs),
    watch('/api/v1/persistentvolumes', storage.volumes),
    watch('/apis/storage.k8s.io/v1/storageclasses', storage.classes),
    watch('/apis/storage.k8s.io/v1/csistoragecapacities', storage.capacities),
    watch('/apis/storage.k8s.io/v1/csidrivers', storage.drivers),
    watch('/apis/storage.k8s.io/v1/csinodes', storage.csiNodes),
    watch('/apis/storage.k8s.io/v1/volumeattachments', storage.attachments),
    watch('/apis/scheduling.x-k8s.io/v1alpha1/podgroups', ledger.gangs.podGroups, true),
  ];
}
