import type { Offer, PortMapping } from '@tender/contracts';
import type { NodeState } from './node.js';
import type { WantedPort } from './outside-needs.js';

/** Gives each port without a host port the lowest free one. The result is shorter than `wanted` if they run out. */
export function assignPorts(
  wanted: readonly WantedPort[],
  node: NodeState,
  { from, to }: Offer['ports'],
): PortMapping[] {
  if (wanted.length === 0) return [];
  const taken = new Set(wanted.map(({ hostPort }) => hostPort));
  for (const { demand } of node.pods.values()) for (const { port } of demand.ports) taken.add(port);
  let next = from;
  return wanted.flatMap((port) => {
    if (port.hostPort) return { ...port, hostPort: port.hostPort };
    while (taken.has(next)) next++;
    return next <= to ? { ...port, hostPort: next++ } : [];
  });
}
