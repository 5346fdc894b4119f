import { readPortsCondition, type PortMapping } from '@tender/contracts';
import { containersOf, type Pod } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';
import { INVITED } from '../sources/invited/invited-source.js';
import type { TaskOwnership } from './task-ownership.js';

/** The host ports to record in the pod's status. Undefined if its spec, which cannot change, names them all. */
export function launchedPortsOf(
  pod: Pod,
  host: Host,
  ownership: TaskOwnership,
): readonly PortMapping[] | undefined {
  const isAssignable = containersOf(pod.spec).some(({ ports }) => ports?.some(({ hostPort }) => !hostPort));
  if (!isAssignable || ownership.kind === 'foreign') return undefined;
  if (ownership.task?.ports) return ownership.task.ports;

  // An executor need not report them. Then the annotation counts, but only once, and only for ports that are lent.
  if (readPortsCondition(pod)) return undefined;
  const lent = host.report?.loan.ports;
  if (ownership.kind === 'damaged' || !lent) return [];
  // A Mesos agent's ports are those of its offers, which its executor does not know.
  if (host.source !== INVITED) return ownership.record.ports;
  return ownership.record.ports.filter(({ hostPort }) => hostPort >= lent.from && hostPort <= lent.to);
}
