// Holds a pod to what Mesos has granted its task.
import type { Amounts } from '@tender/contracts';
import { formatAmount, type PodSpec } from '@tender/kube-model';
import { amountIn, peakRequestOf } from '../pods/containers.js';
import { isDeviceResource, pickDevices, type Devices } from '../pods/devices.js';
import type { Grants } from './grants.js';
import { faultOf } from './status.js';
import type { Fault, Task } from './task.js';

type DeviceUser = Pick<Task, 'requests' | 'devices'>;

const deviceRequestsOf = ({ requests }: DeviceUser) =>
  Object.entries(requests).filter(([resource, count]) => isDeviceResource(resource) && count > 0);

/** Gives the pod limits of its own. As each pod has them, all together stay within the sum of the live tasks. */
export function withinGrant(spec: PodSpec, granted: Amounts, machine: Amounts): PodSpec {
  const limits = { ...spec.resources?.limits };
  for (const [resource, amount] of Object.entries(granted)) {
    // Under cgroup v1 no CPU quota may exceed its parent's, which is the machine's size.
    const most = Math.max(machine[resource] ?? 0, peakRequestOf(spec, resource));
    const limit = Math.min(amount, most, amountIn(limits, resource) || Infinity);
    limits[resource] = formatAmount(resource, BigInt(limit));
  }
  return { ...spec, resources: { ...spec.resources, limits } };
}

/** Why the task may not have, or keep, its devices. */
export function checkAllocation({ allocatedDevices }: Grants, task: DeviceUser): Fault | undefined {
  const requests = deviceRequestsOf(task);
  const allocated = requests.length > 0 ? allocatedDevices?.() : undefined;
  if (allocated === undefined) return undefined;
  if (typeof allocated === 'string') return faultOf('DevicesNotAllocated', allocated);
  for (const [resource, count] of requests) {
    const names = allocated[resource] ?? [];
    const lost = task.devices?.[resource]?.find((name) => !names.includes(name));
    if (lost) return faultOf('DevicesNotAllocated', `Mesos has taken ${lost} away from the executor`);
    if (names.length < count)
      return faultOf(
        'DevicesNotAllocated',
        `the pod needs ${count} ${resource}, and Mesos has given the executor ${names.length} that CDI can deliver`,
      );
  }
  return undefined;
}

/** The task's devices, or nothing while it must wait for them. */
export function pickAllocated(
  { allocatedDevices }: Grants,
  all: Devices,
  task: DeviceUser,
  holders: readonly DeviceUser[],
): Record<string, string[]> | undefined {
  const requests = deviceRequestsOf(task);
  const allocated = requests.length > 0 ? allocatedDevices?.() : undefined;
  if (typeof allocated === 'string') return undefined;
  // The surplus is that of a task which is ending. Mesos will take back any of the devices, not those of that task.
  if (allocated && requests.some(([resource, count]) => allocated[resource]?.length !== count))
    return undefined;
  return pickDevices(allocated ?? all, task.requests, holders);
}
