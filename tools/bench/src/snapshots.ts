import { existsSync } from 'node:fs';
import { cp, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { QUEUES_PATH } from '@tender/contracts';
import { installQueueDefinition } from '@tender/kube';
import type { KubeObject } from '@tender/kube-model';
import { withCluster, type Cluster } from './cluster.js';
import { CLAIMS_PATH, CLASSES_PATH, GPU_CLASS, newClaim, newSlice, SLICES_PATH } from './device-objects.js';
import { inParallel } from './in-parallel.js';
import { newResident } from './live/objects.js';
import { newAheadPod, newNode, newPod, newQueues, NODES_PATH, PODS_PATH, URGENT_CLASS } from './objects.js';
import {
  newRealNode,
  newRealPod,
  newReplicaSet,
  newService,
  REPLICA_SETS_PATH,
  SERVICES_PATH,
  setOf,
} from './real-objects.js';
import { hasGpus, REPLICAS, RESIDENTS_A_NODE, type Size, type Workload } from './workloads.js';

export const CREATORS = 32;

/** Copies of etcd's data folder. Objects are created once, and every trial starts from the same bytes. */
export class Snapshots implements AsyncDisposable {
  /** Those in a `kept` folder stay, and serve later runs. */
  static async open(signal: AbortSignal, kept?: string): Promise<Snapshots> {
    return new Snapshots(kept ?? (await mkdtemp(join(tmpdir(), 'tender-bench-'))), !!kept, signal);
  }

  private constructor(
    private readonly folder: string,
    private readonly isKept: boolean,
    private readonly signal: AbortSignal,
  ) {}

  /** With `shared`, the nodes get a snapshot of their own, for other workloads to start from. */
  async of(workload: Workload, { nodes, pods }: Size, shared: boolean): Promise<string> {
    const addNodes = (cluster: Cluster) =>
      create(cluster, NODES_PATH, nodes, workload.isReal ? newRealNode : newNode);
    const base = shared
      ? await this.make(`${nodes}-${workload.isReal ? 'real' : 'plain'}-nodes`, undefined, addNodes)
      : undefined;
    return this.make(`${nodes}-${workload.key}-${pods}`, base, async (cluster) => {
      const { ahead, outstanding, shape, queues } = workload;
      if (!base) await addNodes(cluster);
      if (workload.isReal) return fillReal(cluster, workload, { nodes, pods });
      if (queues) await installQueueDefinition(cluster.kube);
      for (const queue of newQueues(queues ?? 0)) await cluster.kube.create(QUEUES_PATH, queue);
      if (hasGpus(workload)) {
        await cluster.kube.create(CLASSES_PATH, GPU_CLASS);
        await create(cluster, SLICES_PATH, nodes, newSlice);
        await create(cluster, CLAIMS_PATH, pods, newClaim);
      }
      if (ahead === 'filling')
        await cluster.kube.create('/apis/scheduling.k8s.io/v1/priorityclasses', URGENT_CLASS);
      if (ahead)
        await create(cluster, PODS_PATH, ahead === 'unfit' ? pods : nodes, (index) =>
          newAheadPod(index, ahead),
        );
      await create(cluster, PODS_PATH, outstanding ? 1 : pods, (index) => newPod(index, shape(index, pods)));
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.isKept) await rm(this.folder, { recursive: true, force: true });
  }

  /** The snapshot of this name, which is `base` after `fill`. */
  async make(name: string, base: string | undefined, fill: (cluster: Cluster) => Promise<void>) {
    const snapshot = join(this.folder, name);
    if (existsSync(snapshot)) return snapshot;
    const work = async (cluster: Cluster) => {
      await fill(cluster);
      await cluster.servers.stop('kube-apiserver', 'SIGKILL');
      await cluster.servers.stop('etcd');
      await cp(cluster.servers.folder('etcd'), `${snapshot}.part`, { recursive: true });
    };
    await withCluster(this.signal, work, undefined, base);
    await rename(`${snapshot}.part`, snapshot);
    return snapshot;
  }
}

async function fillReal(
  cluster: Cluster,
  { shape, isLive }: Workload,
  { nodes, pods }: Omit<Size, 'idlePods'>,
) {
  const sets = Math.ceil(pods / REPLICAS);
  await create(cluster, SERVICES_PATH, sets + (isLive ? 1 : 0), newService);
  if (isLive) {
    await create(cluster, PODS_PATH, nodes * RESIDENTS_A_NODE, newResident);
    return create(cluster, PODS_PATH, 1, (index) => newRealPod(index, shape(index, pods)));
  }
  const uids: string[] = [];
  await inParallel(Array(sets).keys(), CREATORS, async (set) => {
    const object = newReplicaSet(set, shape(set * REPLICAS, pods));
    uids[set] = (await cluster.kube.create<KubeObject>(REPLICA_SETS_PATH, object)).metadata.uid;
  });
  await create(cluster, PODS_PATH, pods, (index) =>
    newRealPod(index, shape(index, pods), uids[setOf(index)]),
  );
}

export function create(
  { kube, signal }: Cluster,
  path: string,
  count: number,
  make: (index: number) => object,
) {
  return inParallel(Array(count).keys(), CREATORS, (index) => kube.create(path, make(index), { signal }));
}
