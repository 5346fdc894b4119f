import { liveOfferOf, type NodeState } from '../model/node.js';
import { hostPortOf } from '../model/pod-requirements.js';
import type { PodInfo } from '../model/pod.js';
import type { Placed } from '../state/cluster.js';
import { grantOf, resourcesCharged } from './net-charge.js';
import { assignPorts } from './ports.js';

/** The placement of a pod that fits a lent host, or nothing if the node is the cluster's own. */
export function launchOn(pod: PodInfo, node: NodeState): Placed | undefined {
  const offer = liveOfferOf(node.info);
  const { requirements } = pod;
  if (!offer || !requirements.lending) return undefined;
  const ports = assignPorts(requirements.lending.ports, node, offer);
  const { net } = offer;
  const requests = Object.fromEntries(
    net
      ? Array.from(resourcesCharged(pod, net), (name) => [name, Number(grantOf(pod, name, net))])
      : Array.from(requirements.requests, ([name, amount]) => [name, Number(amount)]),
  );
  const holding = {
    ...pod,
    ...(ports.length > 0 && { requirements: { ...requirements, ports: ports.map(hostPortOf) } }),
    ...(net && { debits: offer.id }),
  };
  return { pod: holding, node, launch: { offer: offer.id, requests, ports } };
}
