import { hasEnded, type Pod } from '@tender/kube-model';
import type { Host } from '../hosts/host.js';
import { ownershipOf, taskIdIn } from '../pods/task-ownership.js';

/** Where a pod's log can be read. The host comes first, as it may have more than was kept. */
export interface LogLocation {
  readonly node: string;
  readonly pod: Pod;
  /** Absent if the host cannot be asked. */
  readonly taskId?: string;
  readonly mayBeKept?: boolean;
}

export function locateLog(
  hosts: Iterable<Host>,
  { namespace, name }: { namespace: string; name: string },
  isAwaited: (pod: Pod) => boolean,
): LogLocation | undefined {
  for (const host of hosts) {
    const { node, contact, report } = host;
    const pod = host.pods
      .values()
      .find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
    const ownership = pod && ownershipOf(host, pod);
    if (!pod || !ownership || ownership.kind === 'foreign') continue;
    if (hasEnded(pod)) {
      const answers = contact === 'live' && (report?.state !== 'gone' || isAwaited(pod));
      return { node, pod, taskId: answers ? ownership.task?.id : undefined, mayBeKept: true };
    }
    // A new relay has had no report from a host that is cut off, where the pod may still run.
    const taskId = taskIdIn(ownership);
    if (taskId) return { node, pod, taskId };
  }
  return undefined;
}
