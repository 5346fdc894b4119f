import { stored } from '@tender/harness';
import { Cluster, CLUSTER_VIEWER, Matcher, PodReader, readNode } from './index.js';

/** A cluster that is fed manifests. A pod without a node is only read. */
export class World {
  cluster = new Cluster();
  reader = new PodReader();

  constructor(manifests = [], policy = {}) {
    this.matcher = new Matcher(this.cluster, { pool: [], profile: 'spread', ...policy });
    manifests.forEach((manifest) => this.add(manifest));
  }

  read(manifest) {
    return this.reader.read(stored(manifest));
  }

  add(manifest) {
    const { cluster } = this;
    if (manifest.kind === 'Node') cluster.setNode(readNode(stored(manifest)));
    else if (manifest.kind !== 'Pod') this.store(manifest.kind).observe(stored(manifest));
    else if (manifest.spec.nodeName) cluster.place(this.read(manifest), manifest.spec.nodeName);
    else cluster.nominate(this.read(manifest), manifest.status.nominatedNodeName);
  }

  remove({ kind, metadata: { name } }) {
    if (kind === 'Node') return this.cluster.removeNode(name);
    if (kind !== 'Pod') return this.store(kind).forget(name);
    this.cluster.unplace(name);
    this.cluster.unnominate(name);
  }

  /** For each node, why the pod cannot go there, or `fits`. */
  verdicts(manifest) {
    const filters = this.matcher.filtersFor(this.read(manifest));
    return Object.fromEntries(
      Array.from(this.cluster.nodes, ([name, node]) => {
        const refusal = filters.refuse(node);
        return [name, refusal ? CLUSTER_VIEWER.detailOf(refusal) : 'fits'];
      }),
    );
  }

  store(kind) {
    const { storage, objects } = this.cluster;
    return {
      Namespace: objects.namespaces,
      Service: objects.services,
      ReplicaSet: objects.replicaSets,
      PodDisruptionBudget: objects.budgets,
      PersistentVolumeClaim: storage.pvcs,
      PersistentVolume: storage.volumes,
      StorageClass: storage.classes,
      CSINode: storage.csiNodes,
      CSIDriver: storage.drivers,
      CSIStorageCapacity: storage.capacities,
      VolumeAttachment: storage.attachments,
    }[kind];
  }
}
