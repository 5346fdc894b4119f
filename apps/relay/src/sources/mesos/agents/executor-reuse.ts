// Whether the executor that an agent already has can take more tasks. Reasons follow the agent's name.
import type { ExecutorInfo } from '@tender/mesos';
import type { Host } from '../../../hosts/host.js';
import type { AgentRecord } from './agent-record.js';
import { executorInfoOf, type ExecutorSettings } from './executor-info.js';

export const isExecutorConnected = ({ contact, report }: Host) =>
  contact === 'live' && report?.state !== 'gone';

/** The recorded executor, as a launch must repeat it. Undefined if the current settings would make another. */
export function ownExecutorOf(
  { executor }: AgentRecord,
  settings: ExecutorSettings,
): ExecutorInfo | undefined {
  const info = executor && executorInfoOf(settings, executor.resources);
  return info?.executor_id.value === executor?.id ? info : undefined;
}

/** Why an offer for this role can never be used beside the executors that are `running`. */
export function executorConflictOf(
  own: ExecutorInfo | undefined,
  running: readonly string[],
  offeredRole: string | undefined,
): string | undefined {
  if (!own || running.some((id) => id !== own.executor_id.value))
    return 'runs an executor of another version or other settings, until its pods have ended';
  const role = own.resources?.[0]?.allocation_info?.role;
  return role === offeredRole
    ? undefined
    : `was offered for the role ${offeredRole}, and its executor has ${role}`;
}

/** Why the executor takes no task for now. */
export function executorUnavailableReason(host: Host): string | undefined {
  const { report } = host;
  if (!isExecutorConnected(host)) return 'has an executor that cannot be heard on NATS';
  return report?.state === 'open' ? undefined : (report?.pausedBecause ?? 'has an executor that is stopping');
}

/** The `running` executors that can take no task. Empty until the host has had time to report. */
export function unusableExecutors(
  running: readonly string[],
  own: ExecutorInfo | undefined,
  host: Host,
): string[] {
  if (host.contact === 'unheard') return [];
  return running.filter((id) => id !== own?.executor_id.value || !isExecutorConnected(host));
}
