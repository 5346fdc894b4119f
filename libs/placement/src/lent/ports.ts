import type { Offer, PortMapping } from '@tender/contracts';
import type { WantedPort } from '../model/lent-requirements.js';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';

export const portRangesOf = ({ net, usablePorts, ports }: Offer) => net?.ports ?? usablePorts ?? [ports];

/** Gives each port without a host port the lowest free one. The result is shorter than `wanted` if they run out. */
export function assignPorts(wanted: readonly WantedPort[], node: NodeState, offer: Offer): PortMapping[] {
  const free = freePorts(wanted, node, offer);
  return wanted.flatMap((port) => {
    const hostPort = port.hostPort || free.next().value;
    return hostPort ? { ...port, hostPort } : [];
  });
}

/** The ports that the node's pods are yet to be assigned. A nominee has none until it has a claim. */
export function portsOwed({ pods }: NodeState): WantedPort[] {
  return [...pods.values()].flatMap(({ requirements: { lending, ports } }) =>
    lending && lending.ports.length > ports.length ? lending.ports.filter(({ hostPort }) => !hostPort) : [],
  );
}

/** Those that a nominee has asked for by number come last. */
function* freePorts(
  wanted: readonly WantedPort[],
  { pods, nominees }: NodeState,
  offer: Offer,
): Generator<number, undefined> {
  const taken = new Set([...wanted.map(({ hostPort }) => hostPort), ...portsOf(pods.values())]);
  const kept = new Set(portsOf(nominees.values()));
  for (const last of [false, true])
    for (const { from, to } of portRangesOf(offer))
      for (let port = from; port <= to; port++) if (!taken.has(port) && kept.has(port) === last) yield port;
}

export const portsOf = (pods: Iterable<PodInfo>) =>
  [...pods].flatMap(({ requirements }) => requirements.ports.map(({ port }) => port));
