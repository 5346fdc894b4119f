import type { V1Node, V1Pod } from '@kubernetes/client-node';
import type { Cluster } from '@tender/placement';
import { HOSTNAME, newNode, newPod, nodeName, podName } from '../objects.js';
import { newRealNode, newRealPod, newReplicaSet, newService, setOf } from '../real-objects.js';
import { IDENTICAL_PODS, REPLICAS, SMALL_POD, WORKLOADS, type Workload } from '../workloads.js';
import type { ScaleOptions } from './commands.js';

export interface MatcherWorkload extends Pick<Workload, 'key' | 'name' | 'shape' | 'nodesFor'> {
  readonly node: (index: number) => V1Node;
  readonly pod: (index: number, size: ScaleOptions) => V1Pod;
  /** Adds the other objects that its pods need. */
  readonly prepare?: (cluster: Cluster, size: ScaleOptions) => void;
}

const STORAGE_CLASS = 'local';
const ACCESS = { accessModes: ['ReadWriteOnce'], storageClassName: STORAGE_CLASS, volumeMode: 'Filesystem' };

const identityOf = (name: string, namespace?: string) => ({
  name,
  namespace,
  uid: name,
  resourceVersion: '1',
});
const stored = <T extends { metadata: { name: string } }>(object: T) => ({
  ...object,
  metadata: identityOf(object.metadata.name, 'default'),
});

const plain = (workload: Workload): MatcherWorkload => ({
  ...workload,
  node: newNode,
  pod: (index, { pods }) => newPod(index, workload.shape(index, pods)),
});

const real = (workload: Workload): MatcherWorkload => ({
  ...workload,
  node: newRealNode,
  pod: (index, { pods }) => newRealPod(index, workload.shape(index, pods), `app-${setOf(index)}`),
  prepare({ objects }, { pods }) {
    for (let set = 0; set * REPLICAS < pods; set++) {
      objects.services.observe(stored(newService(set)));
      objects.replicaSets.observe(stored(newReplicaSet(set, SMALL_POD)));
    }
  },
});

/** Each pod has a claim of its own, and the nodes have just enough local volumes. */
const onLocalVolumes = (key: string, name: string, isBound: boolean): MatcherWorkload => ({
  ...plain(IDENTICAL_PODS),
  key,
  name,
  pod(index) {
    const { metadata, spec } = newPod(index, SMALL_POD);
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: podName(index) } }];
    return { metadata, spec: spec && { ...spec, volumes } };
  },
  prepare({ storage }, { nodes, pods }) {
    storage.classes.observe({
      metadata: identityOf(STORAGE_CLASS),
      provisioner: 'kubernetes.io/no-provisioner',
      volumeBindingMode: 'WaitForFirstConsumer',
    });
    for (let index = 0; index < pods; index++) {
      const [claim, volume] = [identityOf(podName(index), 'default'), `volume-${index}`];
      const matchExpressions = [{ key: HOSTNAME, operator: 'In', values: [nodeName(index % nodes)] }];
      storage.volumes.observe({
        metadata: identityOf(volume),
        spec: {
          ...ACCESS,
          capacity: { storage: '10Gi' },
          nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
          claimRef: isBound ? claim : undefined,
        },
        status: { phase: isBound ? 'Bound' : 'Available' },
      });
      storage.pvcs.observe({
        metadata: { ...claim, annotations: isBound ? { 'pv.kubernetes.io/bind-completed': 'yes' } : {} },
        spec: {
          ...ACCESS,
          resources: { requests: { storage: '10Gi' } },
          volumeName: isBound ? volume : undefined,
        },
      });
    }
  },
});

const named = (...keys: string[]) => WORKLOADS.filter(({ key }) => keys.includes(key));

export const MATCHER_WORKLOADS: readonly MatcherWorkload[] = [
  ...named('real').map(real),
  ...named('identical', 'different', 'anti-affinity', 'spread').map(plain),
  onLocalVolumes('local-volumes', 'new claims on local volumes', false),
  onLocalVolumes('bound-volumes', 'claims that are bound to local volumes', true),
];
