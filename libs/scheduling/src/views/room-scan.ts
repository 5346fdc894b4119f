import { HEALTH_TAINTS, MAX_RESOURCES_SHOWN, type NodeRoom } from '@tender/contracts';
import type { Scan } from './scan.js';
import type { NodeState } from '@tender/placement';
import type { Scheduler } from '../scheduler.js';
import { viewSource } from './offer-view.js';

/** Far cheaper than a scan of offers: no labels, no wording of amounts, and no walk over a node's pods. */
export function scanRoom({ ledger }: Scheduler): Scan<NodeRoom> {
  return ledger.cluster.nodes.values().map((node) => ({
    ...viewSource(node.info),
    unready: node.info.taints.some(({ key }) => HEALTH_TAINTS.includes(key)) || undefined,
    room: roomOf(node),
  }));
}

function roomOf({ info, free, used, size, pods, podLimit }: NodeState): NodeRoom['room'] {
  const room: [string, [number, number]][] = [
    ['cpu', [used.cpu, size.cpu]],
    ['memory', [used.memory, size.memory]],
    ['pods', [pods.size, podLimit]],
  ];
  for (const [resource, amount] of info.allocatable) {
    if (resource.includes('/') && amount > 0n && room.length < MAX_RESOURCES_SHOWN)
      room.push([resource, [Number(amount - (free.get(resource) ?? 0n)), Number(amount)]]);
  }
  return Object.fromEntries(room);
}
