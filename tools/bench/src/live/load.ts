import { setMaxListeners } from 'node:events';
import { waitUntil } from '@tender/async';
import { ignoring } from '@tender/kube';
import type { Pod } from '@tender/kube-model';
import type { Cluster } from '../cluster.js';
import { startStockControllers } from '../controllers/contenders.js';
import { inParallel } from '../in-parallel.js';
import { isTimed, PODS_PATH } from '../objects.js';
import { REPLICA_SETS_PATH } from '../real-objects.js';
import { percentile } from '../statistics.js';
import { follow, STALL_MS, untilCount } from '../watching.js';
import { REPLICAS, type Size, type Workload } from '../workloads.js';
import { reportNodes, runPod } from './kubelets.js';
import { newController } from './objects.js';

const CREATORS = 8;

/** Starts the real controllers, and waits until they work. */
export async function startControllers(cluster: Cluster, { shape }: Workload): Promise<void> {
  const { kube, signal } = cluster;
  await startStockControllers(cluster, ['deployment-controller', 'replicaset-controller', 'job-controller']);
  const { path, object } = newController(0, 0, shape(0, 1));
  await kube.create(path, { ...object, metadata: { name: 'probe' } }, { signal });
  let isWorking = false;
  const seen = new AbortController();
  await follow<Pod & { status?: { observedGeneration?: number } }>(kube, {
    path: REPLICA_SETS_PATH,
    signal: AbortSignal.any([signal, seen.signal]),
    upsert: ({ status }) => (isWorking ||= !!status?.observedGeneration),
  });
  await waitUntil(() => isWorking || signal.aborted, STALL_MS).finally(() => seen.abort());
  if (!isWorking) throw new Error('the controllers did not start');
}

/** Creates all Deployments and Jobs at once, and follows their pods until the last is bound. */
export async function runLoad(cluster: Cluster, { shape }: Workload, { nodes, pods }: Size) {
  const { kube } = cluster;
  const over = new AbortController();
  const signal = AbortSignal.any([cluster.signal, over.signal]);
  setMaxListeners(0, signal);
  const fail = (error: unknown) => over.abort(error);
  /** By UID, when each pod was first seen, and then how long it took to be bound. */
  const [createdAt, latencies] = [new Map<string, number>(), new Map<string, number>()];
  let endedAt = 0;
  const upsert = (pod: Pod) => {
    const { uid, name, ownerReferences } = pod.metadata;
    if (!isTimed(name) || !ownerReferences || latencies.has(uid)) return;
    const now = performance.now();
    if (!createdAt.has(uid)) createdAt.set(uid, now);
    if (!pod.spec.nodeName) return;
    latencies.set(uid, now - (createdAt.get(uid) ?? now));
    endedAt = now;
    runPod(cluster, pod, signal).catch(ignoring(404)).catch(fail);
  };
  try {
    await follow(kube, { path: PODS_PATH, signal, upsert });
    reportNodes(cluster, nodes, signal).catch(fail);
    const startedAt = performance.now();
    // The first pod was there to show that the contender works.
    const wanted = pods - 1;
    await inParallel(Array(Math.ceil(wanted / REPLICAS)).keys(), CREATORS, (at) => {
      const replicas = Math.min(REPLICAS, wanted - at * REPLICAS);
      const { path, object } = newController(at + 1, replicas, shape((at + 1) * REPLICAS, pods));
      return kube.create(path, object, { signal });
    });
    await untilCount(() => latencies.size, wanted, 'pods were bound', signal);
    const all = [...latencies.values()];
    return { startedAt, endedAt, p50Ms: percentile(all, 50), p99Ms: percentile(all, 99) };
  } finally {
    over.abort();
  }
}
