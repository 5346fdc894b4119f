import type { NetRoom } from '@tender/contracts';
import type { PodInfo } from '../model/pod.js';

/** What a pod gets of a net offer, and is held to. */
export function grantOf({ requirements }: PodInfo, resource: string, { least }: NetRoom): bigint {
  const asked = requirements.requests.get(resource) ?? 0n;
  const minimum = least[resource];
  if (minimum === undefined) return asked;
  const limit = BigInt(Math.max(requirements.lending?.limits[resource] ?? 0, minimum));
  return asked > limit ? asked : limit;
}

export const chargeOf = (pod: PodInfo, resource: string, net: NetRoom) =>
  grantOf(pod, resource, net) + BigInt(net.overhead?.[resource] ?? 0);

export const resourcesCharged = ({ requirements }: PodInfo, net: NetRoom) =>
  new Set([...Object.keys(net.least), ...requirements.requests.keys()]);
