import type { Placed } from './cluster.js';
import { hostPortOf } from './demand.js';
import { assignPorts } from './lent-ports.js';
import { liveOfferOf, type NodeState } from './node.js';
import type { PodInfo } from './pod.js';

/** The placement of a pod that fits a lent host, or nothing if the node is the cluster's own. */
export function launchOn(pod: PodInfo, node: NodeState): Placed | undefined {
  const offer = liveOfferOf(node.info);
  const { demand } = pod;
  if (!offer || !demand.outside) return undefined;
  const ports = assignPorts(demand.outside.ports, node, offer);
  const requests = Object.fromEntries(
    Array.from(demand.requests, ([name, amount]) => [name, Number(amount)]),
  );
  const holding = {
    ...pod,
    ...(ports.length > 0 && { demand: { ...demand, ports: ports.map(hostPortOf) } }),
    ...(offer.net && { debits: offer.id }),
  };
  return { pod: holding, node, launch: { offer: offer.id, requests, ports } };
}
