import type { Loan, PortMapping, PortRanges, WantedLaunch } from '@tender/contracts';
import { formatAmount } from '@tender/kube-model';
import { isDeviceResource, type Devices } from '../pods/devices.js';
import type { Fault } from './task.js';

type Holder = Pick<WantedLaunch, 'requests' | 'ports'>;

const ANY_ADDRESS = new Set([undefined, '', '0.0.0.0', '::']);

/** Why `wanted` does not fit the loan beside the others, if it does not. */
export function checkFit(
  loan: Loan,
  wanted: Holder,
  others: readonly Holder[],
  usablePorts: PortRanges = [loan.ports],
): Fault | undefined {
  for (const [resource, amount] of Object.entries({ ...wanted.requests, pods: 1 })) {
    const used = resource === 'pods' ? others.length : amountHeld(others, resource);
    const free = Math.max((loan.resources[resource] ?? 0) - used, 0);
    if (amount <= free) continue;
    const [asked, left] = [amount, free].map((count) => formatAmount(resource, BigInt(count)));
    return {
      reason: 'OutOfRoom',
      message: `the pod needs ${asked} ${resource}, and the host has ${left} left`,
    };
  }
  const { from, to } = loan.ports;
  const taken = others.flatMap(({ ports }) => ports);
  for (const port of wanted.ports) {
    const name = `host port ${port.hostPort}/${port.protocol}`;
    if (port.hostPort < from || port.hostPort > to)
      return { reason: 'PortNotLent', message: `${name} is outside the lent range ${from}-${to}` };
    const isUsable = usablePorts.some((range) => range.from <= port.hostPort && port.hostPort <= range.to);
    if (!isUsable || taken.some((other) => clash(port, other)))
      return { reason: 'PortInUse', message: `${name} is in use` };
    taken.push(port);
  }
  return undefined;
}

/** Checked even with a grant: Mesos may grant devices that the host cannot put into a container. */
export function checkDevices(devices: Devices, { requests }: Holder): Fault | undefined {
  for (const [resource, count] of Object.entries(requests)) {
    const found = devices[resource]?.length ?? 0;
    if (isDeviceResource(resource) && count > found)
      return {
        reason: 'DevicesMissing',
        message: `the pod needs ${count} ${resource}, and the host's CDI specs can deliver ${found}`,
      };
  }
  return undefined;
}

/** The loan, raised for each resource of which this task alone was granted more. */
export function widenedFor(loan: Loan, { requests }: Holder): Loan {
  const larger = Object.entries(requests).filter(
    ([resource, amount]) => amount > (loan.resources[resource] ?? 0),
  );
  return { ...loan, resources: { ...loan.resources, ...Object.fromEntries(larger) } };
}

export const amountHeld = (holders: readonly Pick<Holder, 'requests'>[], resource: string) =>
  holders.reduce((sum, { requests }) => sum + (requests[resource] ?? 0), 0);

function clash(a: PortMapping, b: PortMapping): boolean {
  if (a.hostPort !== b.hostPort || a.protocol !== b.protocol) return false;
  return a.hostIP === b.hostIP || ANY_ADDRESS.has(a.hostIP) || ANY_ADDRESS.has(b.hostIP);
}
