import type { Amounts } from '@tender/contracts';
import { containersOf, isSidecar, type PodSpec } from '@tender/kube-model';
import { mapContainers, requestOf } from './containers.js';

/** CDI names, such as `nvidia.com/gpu=0`, by the resource that pods ask for them with. */
export type Devices = Readonly<Record<string, readonly string[]>>;

export const isDeviceResource = (resource: string) => resource.includes('/');

/** Devices that no holder has, or nothing if too few are free. */
export function pickDevices(
  lent: Devices,
  requests: Amounts,
  holders: readonly { devices?: Devices }[],
): Record<string, string[]> | undefined {
  const taken = new Set(holders.flatMap(({ devices = {} }) => Object.values(devices).flat()));
  const picked: Record<string, string[]> = {};
  for (const [resource, count] of Object.entries(requests)) {
    if (!isDeviceResource(resource)) continue;
    const free = (lent[resource] ?? []).filter((name) => !taken.has(name));
    if (free.length < count) return undefined;
    picked[resource] = free.slice(0, count);
  }
  return picked;
}

/**
 * Divides a pod's devices among its containers, and takes them out of its resources: the kubelet has no plugin
 * for them. An init container's devices go on to those that start after it.
 */
export function assignDevices(spec: PodSpec, held: Devices): { spec: PodSpec; devices: Devices } {
  const devices = new Map<string, string[]>();
  for (const [resource, names] of Object.entries(held)) {
    let next = 0;
    for (const container of containersOf(spec)) {
      const given = names.slice(next, next + requestOf(container, resource));
      if (given.length > 0) devices.set(container.name, [...(devices.get(container.name) ?? []), ...given]);
      if (isSidecar(container) || spec.containers.includes(container)) next += given.length;
    }
  }
  const strip = (list: Record<string, string> | undefined) =>
    list && Object.fromEntries(Object.entries(list).filter(([resource]) => !isDeviceResource(resource)));
  return {
    devices: Object.fromEntries(devices),
    spec: mapContainers(spec, ({ resources, ...container }) => ({
      ...container,
      resources: { ...resources, requests: strip(resources?.requests), limits: strip(resources?.limits) },
    })),
  };
}
