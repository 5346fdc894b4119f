import type { Backend } from '../backends/backend.js';

const MAX_HOSTS = 1000;

/** The hosts of the pods that take traffic, as a load balancer's status lists them. */
export function ingressOf(backends: Iterable<Backend>) {
  const hosts = new Set(Iterator.from(backends).flatMap((backend) => backend.hosts));
  // In the default mode, VIP, kube-proxy would capture traffic to the host's own address.
  return [...hosts]
    .sort()
    .slice(0, MAX_HOSTS)
    .map((ip) => ({ ip, ipMode: 'Proxy' }));
}
