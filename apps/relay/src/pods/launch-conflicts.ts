import type { WantedLaunch } from '@tender/contracts';
import { hasEnded, requestSourceOf, totalRequests } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';

/** Whether the host's other launches may hold resources or a port that this one needs. True if that is unknown. */
export function mayConflictWithLaunches(host: Host, { id, requests, ports }: WantedLaunch): boolean {
  const others = [...host.launches.values()].filter(({ wanted }) => wanted.id !== id);
  if (others.length === 0) return false;
  const room = host.source.nodeTemplateOf(host)?.resources;
  if (!room || others.some(({ inherited }) => inherited)) return true;
  const takenPorts = new Set(others.flatMap(({ wanted }) => wanted.ports.map(({ hostPort }) => hostPort)));
  if (ports.some(({ hostPort }) => takenPorts.has(hostPort))) return true;

  const pods = host.pods.values().filter((pod) => !hasEnded(pod));
  const holders = [
    ...others.map(({ wanted }) => new Map(Object.entries(wanted.requests))),
    ...pods.map((pod) => totalRequests(requestSourceOf(pod))),
  ];
  const held = (name: string) =>
    name === 'pods' ? holders.length : holders.reduce((sum, one) => sum + Number(one.get(name) ?? 0), 0);
  return Object.entries({ ...requests, pods: 1 }).some(
    ([name, amount]) => held(name) + amount > (room[name] ?? 0),
  );
}
