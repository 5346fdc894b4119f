import { loadOf, type NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Policy } from '../model/policy.js';
import type { Cluster } from '../state/cluster.js';
import type { OwnScore } from './score.js';

/** A free device is stranded once less than this part of its share of the node's CPU or memory is left for it. */
const LEAST_SHARE = 0.5;
/** Against 1 for starting on an empty node, and less than 1 for any number of devices left over. */
const COST_OF_STRANDING = 4;
/** For a pod that wants no device: of each kind of device on the node. */
const COST_OF_A_KIND = 100;
const MAX_COST = 10_000;
/** So that a difference in cost outweighs all scores that run from 0 to 100. */
const SCALE = 100_000;

/** The devices that the pod is packed by. None unless the profile is `auto`. */
export function packedDevicesOf(
  { requirements }: PodInfo,
  { deviceNodes }: Cluster,
  { profile }: Policy,
): string[] {
  if (profile !== 'auto') return [];
  const names = [...requirements.requests.keys(), ...Object.keys(requirements.devices?.charged ?? {})];
  return names.filter((name) => deviceNodes.has(name));
}

/** Whether the pod goes to the fullest node rather than the emptiest. */
export const isPacked = (pod: PodInfo, cluster: Cluster, policy: Policy): boolean =>
  policy.profile === 'pack' || packedDevicesOf(pod, cluster, policy).length > 0;

/** Strands few devices, fills partly used nodes first and tightly, and keeps pods that want no device off their nodes. */
export function devicePacking(pod: PodInfo, cluster: Cluster, policy: Policy): OwnScore | undefined {
  if (policy.profile !== 'auto' || cluster.deviceNodes.size === 0) return undefined;
  const { requests } = pod.requirements;
  const wanted = packedDevicesOf(pod, cluster, policy);
  const { cpu, memory } = loadOf(requests);

  function costOn({ devices, free, size, used }: NodeState): number {
    if (devices.size === 0) return 0;
    const partLeft = (moreCpu: number, moreMemory: number) =>
      Math.min(
        1 - ((used.cpu + moreCpu) / size.cpu || 0),
        1 - ((used.memory + moreMemory) / size.memory || 0),
      );
    const [before, after] = [partLeft(0, 0), partLeft(cpu, memory)];
    let cost = wanted.length > 0 ? 0 : COST_OF_A_KIND * devices.size;
    for (const [name, count] of devices) {
      const [idle, takes] = [Number(free.get(name) ?? 0n), Number(requests.get(name) ?? 0n)];
      // What a pod that wants other devices strands of this kind would undo the packing of its own.
      if (takes === 0 && wanted.length > 0) continue;
      const left = Math.max(idle - takes, 0);
      const stranded = (spare: number, part: number) =>
        Math.max(spare - (Math.max(part, 0) * count) / LEAST_SHARE, 0);
      cost += COST_OF_STRANDING * Math.max(stranded(left, after) - stranded(idle, before), 0);
      cost += Number(idle === count) + left / (left + 1);
    }
    return cost;
  }

  const scoreOf = (cost: number) => SCALE * Math.max(MAX_COST - cost, 0);
  return {
    of: (node) => scoreOf(costOn(node)),
    atMost: ({ fewestDeviceKinds }) => scoreOf(wanted.length > 0 ? 0 : COST_OF_A_KIND * fewestDeviceKinds),
  };
}
