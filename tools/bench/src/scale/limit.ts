import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Deployment } from '@kubernetes/client-node';
import { NAMES } from '@tender/contracts';
import { ignoring } from '@tender/kube';
import type { KubeObject } from '@tender/kube-model';
import { startNats } from '@tender/sandbox';
import { loadAll } from 'js-yaml';
import { timed } from '../benchmark.js';
import { processOf, withCluster, type Cluster } from '../cluster.js';
import { inParallel } from '../in-parallel.js';
import { nodeName, NODES_PATH, podName, PODS_PATH } from '../objects.js';
import {
  newRealNode,
  newRealPod,
  newReplicaSet,
  newService,
  REPLICA_SETS_PATH,
  SERVICES_PATH,
} from '../real-objects.js';
import { formatMachine, prepareMachine } from '../report/machine.js';
import { serviceCommand } from '../services.js';
import { create, CREATORS, Snapshots } from '../snapshots.js';
import { follow, untilCount } from '../watching.js';
import { REPLICAS, SMALL_POD } from '../workloads.js';
import type { ScaleOptions } from './commands.js';

const SERVICES = ['offers', 'queue', 'binder', 'relay', 'endpoints', 'namespaces'] as const;
const STANDBY = 'offers-standby';
/** Kubernetes' own threshold for one namespace. */
const MAX_SERVICES = 5000;
const BURST = 1000;
const POLL_MS = 250;

/** The separate services in a cluster that is full of running pods: their start, a burst, a takeover, and their memory. */
export async function measureLimit(
  { snapshots: kept, ...size }: ScaleOptions & { readonly snapshots?: string },
  signal: AbortSignal,
  save: (report: object) => Promise<void>,
) {
  const machine = await prepareMachine(signal);
  await using snapshots = await Snapshots.open(signal, kept);
  const snapshot = await timed('set-up', () =>
    snapshots.make(`${size.nodes}-limit-${size.pods}`, undefined, (cluster) => fill(cluster, size)),
  );
  const measure = async (cluster: Cluster) => {
    const { servers } = cluster;
    const nats = await startNats(servers);
    const start = async (service: string, name = service) => {
      const port = `--http-port=${await servers.port(name)}`;
      const command = await serviceCommand(cluster, nats, service, [port]);
      await servers.start({ name, ...command, env: { NODE_OPTIONS: deployedNodeOptions(service) } });
    };
    let next = REPLICAS * Math.ceil(size.pods / REPLICAS);
    const untilNewPodBound = () => bindOne(cluster, next++);
    const startSeconds = await seconds(async () => {
      for (const service of SERVICES) await start(service);
      await untilNewPodBound();
    });
    const burst = Math.min(BURST, size.nodes);
    const burstSeconds = await timeBurst(cluster, next, burst);
    next += burst;
    await untilPublished(cluster);
    const memoryMiB = Object.fromEntries(
      SERVICES.map((name) => [name, processOf(cluster, name).peakMemoryMiB()]),
    );
    await start('offers', STANDBY);
    const takeoverSeconds = await seconds(async () => {
      await servers.stop('offers', 'SIGKILL');
      await untilNewPodBound();
    });
    return { startSeconds, burst, burstSeconds, takeoverSeconds, memoryMiB };
  };
  const figures = await withCluster(signal, measure, undefined, snapshot);
  await save({ machine, size, ...figures });
  const lines = [
    `${size.nodes} nodes, ${size.pods} running pods`,
    `from the start until a new pod is bound: ${figures.startSeconds.toFixed(1)} s`,
    `creating and binding ${figures.burst} more: ${figures.burstSeconds.toFixed(1)} s`,
    `from killing the leader of offers until a new pod is bound: ${figures.takeoverSeconds.toFixed(1)} s`,
    ...Object.entries(figures.memoryMiB).map(
      ([name, peak]) => `peak memory of ${name}: ${peak?.toFixed(0) ?? '-'} MiB`,
    ),
    ...formatMachine(machine),
  ];
  return { lines, sound: true };
}

/** A service that outgrows the heap that its manifest gives it fails the run. This code runs from the bundle in dist/. */
function deployedNodeOptions(service: string): string | undefined {
  const manifest = readFileSync(new URL(`../k8s/base/services/${service}.yaml`, import.meta.url), 'utf8');
  const [{ spec }] = loadAll(manifest) as [V1Deployment];
  return spec?.template.spec?.containers[0]?.env?.find(({ name }) => name === 'NODE_OPTIONS')?.value;
}

/** One Service that opts in has `endpoints` list every pod. */
async function untilPublished({ kube, signal }: Cluster): Promise<void> {
  const { spec } = newService(0);
  const metadata = { name: 'published', annotations: { [NAMES.selectorAnnotation]: 'app=app-0' } };
  await kube.create(SERVICES_PATH, { metadata, spec: { ...spec, selector: undefined } }, { signal });
  const read = () =>
    kube.get('/api/v1/namespaces/default/endpoints/published', { signal }).catch(ignoring(404));
  while (!(await read())) await sleep(POLL_MS, undefined, { signal });
}

async function seconds(work: () => Promise<void>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

async function fill(cluster: Cluster, { nodes, pods }: ScaleOptions): Promise<void> {
  const { kube, signal } = cluster;
  const sets = Math.ceil(pods / REPLICAS);
  const options = { signal, metadataOnly: true };
  await create(cluster, NODES_PATH, nodes, newRealNode);
  await create(cluster, SERVICES_PATH, Math.min(sets, MAX_SERVICES), newService);
  await inParallel(Array(sets).keys(), CREATORS, async (set) => {
    const owner = await kube.create<KubeObject>(REPLICA_SETS_PATH, newReplicaSet(set, SMALL_POD), options);
    for (let index = set * REPLICAS; index < Math.min((set + 1) * REPLICAS, pods); index++) {
      const { metadata, spec } = newRealPod(index, SMALL_POD, owner.metadata.uid);
      await kube.create(
        PODS_PATH,
        { metadata, spec: { ...spec, nodeName: nodeName(index % nodes) } },
        options,
      );
    }
  });
}

/** It polls one pod, since a watch would first have to list them all. */
async function bindOne({ kube, signal }: Cluster, index: number): Promise<void> {
  await kube.create(PODS_PATH, newRealPod(index, SMALL_POD), { signal });
  const read = () => kube.get<{ spec: { nodeName?: string } }>(`${PODS_PATH}/${podName(index)}`, { signal });
  while (!(await read()).spec.nodeName) await sleep(POLL_MS, undefined, { signal });
}

async function timeBurst(cluster: Cluster, first: number, count: number): Promise<number> {
  const { kube, signal } = cluster;
  const bound = new Set<string>();
  const query = { labelSelector: 'burst', fieldSelector: 'spec.nodeName!=' };
  await follow(kube, { path: PODS_PATH, query, signal, upsert: ({ metadata }) => bound.add(metadata.uid) });
  const newPod = (at: number) => {
    const { metadata, spec } = newRealPod(first + at, SMALL_POD);
    return { metadata: { ...metadata, labels: { ...metadata?.labels, burst: 'true' } }, spec };
  };
  return seconds(async () => {
    await create(cluster, PODS_PATH, count, newPod);
    await untilCount(() => bound.size, count, 'pods were bound', signal);
  });
}
