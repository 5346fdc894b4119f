import assert from 'node:assert/strict';
import type { CoreV1Event, V1ServiceSpec } from '@kubernetes/client-node';
import { NAMES } from '@tender/contracts';
import { ignoring, listAll, path } from '@tender/kube';
import type { Endpoints, EndpointSlice, Stored } from '@tender/kube-model';
import { pod, type PodOptions } from './builders.js';
import type { Manifest, Objects } from './objects.js';

export interface ServiceOptions extends V1ServiceSpec {
  /** The text of its selector annotation. */
  readonly selects?: string;
  readonly labels?: Record<string, string>;
}

/** By default it leads from port 80 to port 8080. */
export function serviceOf(name: string, { selects, labels, ...spec }: ServiceOptions = {}): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, labels, annotations: { [NAMES.selectorAnnotation]: selects } },
    spec: { ports: [{ port: 80, targetPort: 8080 }], ...spec },
  };
}

export const readiness = (ready: boolean) => ({
  conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
});

/** A pod that runs on the node `n1` and is ready, as its kubelet would say. */
export function readyPod(name: string, ip: string, { status, ...options }: PodOptions = {}): Manifest {
  return pod(name, {
    nodeName: 'n1',
    ...options,
    status: { phase: 'Running', podIP: ip, podIPs: [{ ip }], ...readiness(true), ...status },
  });
}

/** The path of a Service, or of its Endpoints, in the default namespace. */
export const servicePath = (name: string, resource: 'services' | 'endpoints' = 'services') => ({
  path: path`/api/v1/namespaces/default/${resource}/${name}`,
});

export function slicesOf({ kube }: Objects, service: string): Promise<EndpointSlice[]> {
  return listAll(kube, '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices', {
    labelSelector: `kubernetes.io/service-name=${service}`,
  });
}

export function endpointsOf({ kube }: Objects, service: string): Promise<Endpoints | undefined> {
  return kube.get<Endpoints>(servicePath(service, 'endpoints').path).catch(ignoring(404));
}

/** Each as `REASON: MESSAGE`. */
export async function serviceEvents({ kube }: Objects, service: string): Promise<string[]> {
  const { uid } = (await kube.get<Stored<object>>(servicePath(service).path)).metadata;
  const events = await listAll<Stored<CoreV1Event>>(kube, '/api/v1/namespaces/default/events', {
    fieldSelector: `involvedObject.kind=Service,involvedObject.uid=${uid}`,
  });
  return events.map(({ reason, message }) => `${reason}: ${message}`).sort();
}

/** Throws unless slices and Endpoints both exist, and list just these as ready, each as `IP:PORT`. */
export async function checkEndpoints(objects: Objects, service: string, ready: readonly string[]) {
  const [slices, endpoints] = await Promise.all([slicesOf(objects, service), endpointsOf(objects, service)]);
  assert(slices.length > 0, `${service} has no EndpointSlice`);
  assert(endpoints, `${service} has no Endpoints`);
  const pairs = (ips: string[], ports?: { port?: number }[] | null) =>
    ips.flatMap((ip) => (ports ?? []).map(({ port }) => `${ip}:${port}`));
  const inSlices = slices.flatMap((slice) =>
    pairs(
      (slice.endpoints ?? []).flatMap(({ conditions, addresses }) => (conditions?.ready ? addresses : [])),
      slice.ports,
    ),
  );
  const inEndpoints = (endpoints.subsets ?? []).flatMap(({ addresses = [], ports }) =>
    pairs(
      addresses.map(({ ip }) => ip),
      ports,
    ),
  );
  assert.deepEqual(
    { slices: inSlices.sort(), endpoints: inEndpoints.sort() },
    { slices: ready.toSorted(), endpoints: ready.toSorted() },
  );
}
