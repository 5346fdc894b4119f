import { podPath } from '@tender/kube';
import type { Cluster } from '../cluster.js';
import type { Race } from '../controllers/race.js';
import { inParallel } from '../in-parallel.js';
import type { EndpointsOptions } from '../options.js';
import { percentile } from '../statistics.js';
import { watchEndpoints, watchSlices } from './publications.js';

const WRITERS = 16;
const NODE = 'node';
const LABELS = { app: 'web' };

type Watches = readonly [
  slices: ReturnType<typeof watchSlices>,
  endpoints: ReturnType<typeof watchEndpoints>,
];

export function endpointsRace({ pods, samples }: EndpointsOptions): Race {
  const names = Array.from({ length: pods }, (_, index) => `web-${index}`);
  const sampled = names.slice(0, samples);
  const row = (figure: string, label: string) => ({ figure, label, decimals: 1, judged: true });
  return {
    service: 'endpoints',
    stockControllers: ['endpoints-controller', 'endpointslice-controller'],
    title: `endpoints: from pod Ready to published, for a Service of ${pods} pods`,
    rows: [
      row('sliceP50Ms', 'one pod, to its slice, p50 (ms)'),
      row('sliceP99Ms', 'one pod, to its slice, p99 (ms)'),
      row('endpointsP50Ms', 'one pod, to Endpoints, p50 (ms)'),
      row('endpointsP99Ms', 'one pod, to Endpoints, p99 (ms)'),
      row('allSlicesMs', 'all at once, to the slices (ms)'),
      row('allEndpointsMs', 'all at once, to Endpoints (ms)'),
    ],
    notes: [
      `One pod: ${sampled.length} of them, each made Ready once the one before is in both kinds of object.`,
      `All at once: from the first of ${WRITERS} writers' status writes until the last pod is published.`,
      'Every time starts when the status write is sent, and ends when a watch shows the result.',
    ],
    async prepare(cluster) {
      const watches = [watchSlices(cluster), watchEndpoints(cluster)] as const;
      await Promise.all(watches.map(({ synced }) => synced));
      await createService(cluster, names);
      await untilReady(watches, pods);
      await setAll(cluster, names, false);
      await untilReady(watches, 0);
      return async () => {
        const startedAt = performance.now();
        await setAll(cluster, names, true);
        const [allSlicesMs, allEndpointsMs] = (await untilReady(watches, pods)).map(
          (since) => Math.max(...since.values()) - startedAt,
        );
        await setAll(cluster, sampled, false);
        await untilReady(watches, pods - sampled.length);
        return { allSlicesMs, allEndpointsMs, ...(await oneAtATime(cluster, watches, sampled, pods)) };
      };
    },
  };
}

async function oneAtATime(cluster: Cluster, watches: Watches, names: readonly string[], pods: number) {
  const [toSlice, toEndpoints]: [number[], number[]] = [[], []];
  for (const [index, name] of names.entries()) {
    const sentAt = performance.now();
    await setStatus(cluster, name, readiness(true));
    const [slices, endpoints] = await untilReady(watches, pods - names.length + index + 1);
    const [inSlice, inEndpoints] = [slices?.get(name), endpoints?.get(name)];
    if (!inSlice || !inEndpoints) throw new Error(`another pod was published in place of ${name}`);
    toSlice.push(inSlice - sentAt);
    toEndpoints.push(inEndpoints - sentAt);
  }
  return {
    sliceP50Ms: percentile(toSlice, 50),
    sliceP99Ms: percentile(toSlice, 99),
    endpointsP50Ms: percentile(toEndpoints, 50),
    endpointsP99Ms: percentile(toEndpoints, 99),
  };
}

async function createService(cluster: Cluster, names: readonly string[]): Promise<void> {
  const { kube, signal } = cluster;
  await kube.create('/api/v1/nodes', { metadata: { name: NODE } }, { signal });
  await inParallel(names, WRITERS, async (name, index) => {
    const spec = { nodeName: NODE, containers: [{ name: 'app', image: 'example.invalid/app:1' }] };
    await kube.create(
      '/api/v1/namespaces/default/pods',
      { metadata: { name, labels: LABELS }, spec },
      { signal },
    );
    const podIP = `198.18.${index >> 8}.${index & 255}`;
    await setStatus(cluster, name, { phase: 'Running', podIP, podIPs: [{ ip: podIP }], ...readiness(true) });
  });
  const service = { metadata: { name: 'web' }, spec: { selector: LABELS, ports: [{ port: 80 }] } };
  await kube.create('/api/v1/namespaces/default/services', service, { signal });
}

const untilReady = (watches: Watches, count: number) =>
  Promise.all(watches.map((watch) => watch.untilReady(count)));

const readiness = (ready: boolean) => ({ conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] });

const setAll = (cluster: Cluster, names: readonly string[], ready: boolean) =>
  inParallel(names, WRITERS, (name) => setStatus(cluster, name, readiness(ready)));

function setStatus({ kube, signal }: Cluster, name: string, status: object): Promise<unknown> {
  return kube.patch(`${podPath({ namespace: 'default', name })}/status`, 'merge', { status }, { signal });
}
