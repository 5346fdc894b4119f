import { NAMES } from '@tender/contracts';
import type { EndpointSlice } from '@tender/kube-model';
import type { WantedPort } from '@tender/placement';
import { familyOf, usableAddress } from './addresses.js';
import type { NodeRecord, PodRecord } from './pod-record.js';
import type { ServicePort, ServiceRecord } from './service-record.js';

export type Endpoint = NonNullable<EndpointSlice['endpoints']>[number];

export interface Port {
  readonly name?: string;
  readonly protocol?: string;
  readonly appProtocol?: string;
  readonly port?: number;
}

/** A backend's entry in the slices of one family. */
export interface SliceEndpoint {
  readonly family: string;
  readonly endpoint: Endpoint;
  readonly signature: string;
}

/** One pod as one Service publishes it. */
export interface Backend {
  readonly uid: string;
  readonly name: string;
  readonly ports: readonly Port[];
  readonly portsKey: string;
  readonly sliceEndpoints: readonly SliceEndpoint[];
  /** A pod whose Node is missing stays in the Endpoints object only. */
  readonly inSlices: boolean;
  /** The addresses of its host, while it takes traffic. */
  readonly hosts: readonly string[];
  /**
   * Why all or part of it is not published. It omits the pod's name, so that pods with one cause share an
   * event.
   */
  readonly problem: string | undefined;
}

/** A port number, or why the port is unreachable, or undefined if the pod has no such port. */
type Resolution = number | { readonly problem: string } | undefined;

const ZONE_HINTED = ['PreferClose', 'PreferSameZone', 'PreferSameNode'];

export function backendOf(service: ServiceRecord, pod: PodRecord, node: NodeRecord | undefined): Backend {
  const lent = node?.lent ?? false;
  const resolved = service.ports.map((port) => (lent ? lentPort(pod, port) : clusterPort(pod, port)));
  const ports = service.ports.flatMap(({ name, protocol, appProtocol }, index) => {
    const port = resolved[index];
    return typeof port === 'number' ? [{ name, protocol, appProtocol, port }] : [];
  });
  const reported = lent ? pod.hostIPs : pod.podIPs;
  const addresses = usableAddressesFor(service, reported);
  // Without its Node, a lent pod cannot be distinguished from a forged one, and its pod IP is unreachable.
  const withheld = lent
    ? ports.length === 0 && service.ports.length > 0
    : !node && pod.assignedPorts !== undefined;
  const sliceEndpoints = (withheld ? [] : addresses).map((address) => {
    const endpoint = endpointOf(service, pod, node, address);
    return { family: familyOf(address), endpoint, signature: signatureOf(endpoint) };
  });
  const inSlices = node !== undefined || service.publishesNotReady;
  const takesTraffic =
    inSlices && ports.length > 0 && sliceEndpoints.some(({ endpoint }) => endpoint.conditions?.ready);
  return {
    uid: pod.uid,
    name: pod.name,
    ports,
    portsKey: portsKeyOf(ports),
    sliceEndpoints,
    inSlices,
    hosts: service.publishesHostIngress && takesTraffic ? usableAddressesFor(service, pod.hostIPs) : [],
    problem:
      addressProblem(reported, addresses, lent && pod.ready) ??
      resolved.find((port) => typeof port === 'object')?.problem,
  };
}

export function portsKeyOf(ports: readonly Port[]): string {
  return ports
    .map(({ name = '', protocol, port, appProtocol = '' }) => `${name} ${protocol} ${port} ${appProtocol}`)
    .sort()
    .join();
}

/** Equal for equivalent endpoints. */
export function signatureOf(endpoint: Endpoint): string {
  const { addresses, conditions, targetRef, nodeName, zone, hostname, hints } = endpoint;
  return [
    addresses,
    conditions?.ready,
    conditions?.serving,
    conditions?.terminating,
    targetRef?.uid,
    targetRef?.name,
    nodeName,
    zone,
    hostname,
    hints?.forZones?.map(({ name }) => name),
    hints?.forNodes?.map(({ name }) => name),
  ].join(' ');
}

function usableAddressesFor({ families }: ServiceRecord, reported: readonly string[]): string[] {
  return reported
    .flatMap((text) => usableAddress(text) ?? [])
    .filter((address) => families.includes(familyOf(address)));
}

function addressProblem(reported: readonly string[], served: readonly string[], readyOnLentHost: boolean) {
  if (reported.some((text) => !usableAddress(text)))
    return 'its address is a loopback, link-local or unspecified one';
  if (!readyOnLentHost || served.length > 0) return undefined;
  return reported.length > 0
    ? "its host has no address in the Service's IP families"
    : 'its host has no address that its invitation allows; see --address of tender invite and tender lend, or --mesos-address';
}

function declaredPorts({ ports }: PodRecord, { target, protocol }: ServicePort): WantedPort[] {
  return ports.filter(
    (port) => port.protocol === protocol && (port.name === target || port.containerPort === target),
  );
}

function clusterPort(pod: PodRecord, wanted: ServicePort): Resolution {
  return typeof wanted.target === 'number' ? wanted.target : declaredPorts(pod, wanted)[0]?.containerPort;
}

function lentPort(pod: PodRecord, wanted: ServicePort): Resolution {
  const what = `port ${wanted.target}/${wanted.protocol}`;
  const undeclared = { problem: `it declares no container ${what}` };
  if (pod.hostNetwork) return clusterPort(pod, wanted) ?? undeclared;
  const declared = declaredPorts(pod, wanted);
  const port = declared.find(({ hostPort }) => hostPort) ?? declared[0];
  if (!port) return undeclared;
  if (port.hostIP && !['0.0.0.0', '::', ...pod.hostIPs].includes(port.hostIP))
    return { problem: `its ${what} is bound to another address than its host's` };
  // The spec's hostPort is immutable, so it takes precedence over the task record.
  if (port.hostPort) return port.hostPort;
  if (pod.assignedPorts && 'untrusted' in pod.assignedPorts)
    return { problem: `its task record is not believed, because ${pod.assignedPorts.untrusted}` };
  const given = pod.assignedPorts?.ports.find(
    ({ container, containerPort, protocol }) =>
      container === port.container && containerPort === port.containerPort && protocol === port.protocol,
  );
  return (
    given?.hostPort ?? {
      problem: `its ${what} has no host port; give it a hostPort, or create the pod with the annotation ${NAMES.hostPortsAnnotation}=assign`,
    }
  );
}

function endpointOf(
  service: ServiceRecord,
  { uid, namespace, name, nodeName, hostname, subdomain, ready: podIsReady, terminating }: PodRecord,
  node: NodeRecord | undefined,
  address: string,
): Endpoint {
  const serving = podIsReady && !node?.unreachable;
  const ready = service.publishesNotReady || (serving && !terminating);
  return {
    addresses: [address],
    conditions: { ready, serving, terminating },
    targetRef: { kind: 'Pod', namespace, name, uid },
    nodeName,
    zone: node?.zone,
    hostname: subdomain === service.name ? hostname : undefined,
    hints: ready ? hintsOf(service.trafficDistribution, node?.zone, nodeName) : undefined,
  };
}

function hintsOf(distribution = '', zone?: string, nodeName?: string): Endpoint['hints'] {
  const forZones = zone && ZONE_HINTED.includes(distribution) ? [{ name: zone }] : undefined;
  const forNodes = nodeName && distribution === 'PreferSameNode' ? [{ name: nodeName }] : undefined;
  return forZones || forNodes ? { forZones, forNodes } : undefined;
}
