import { z } from 'zod';
import { WantedLaunch } from './host-protocol.js';
import { Invitation } from './invitation.js';
import { Amounts, Loan } from './loan.js';
import { TaskId } from './task-record.js';

// What relay and executor say to each other through Mesos, as JSON. All else takes the path of a lent host.

/** An agent's loan has no end. Only its executor's credentials expire, and they are renewed. */
export const MESOS_LOAN_END = '2100-01-01T00:00:00.000Z';

/** A task's `data`. The invitation's seed is a secret. */
export const MesosTaskData = z.object({
  /** In 2 the credential is short-lived and renewed. A reader of 1 would end its pods at the first expiry. */
  format: z.literal([1, 2]),
  launch: WantedLaunch,
  invitation: Invitation,
  /** The same for every task of one executor. */
  terms: Loan.pick({ allows: true, simulated: true }),
  /** The part of the task's resources that is for the runtime, and not for the pod. */
  overhead: Amounts.optional(),
});
export type MesosTaskData = z.infer<typeof MesosTaskData>;

/** A MESSAGE to the executor: the master calls this task lost, so it must stop. */
export const MesosTaskLost = z.object({ format: z.literal(1), lost: TaskId });
export type MesosTaskLost = z.infer<typeof MesosTaskLost>;

/** A MESSAGE to the executor: its next NATS credential. It goes through Mesos, so that a stolen one cannot renew itself. */
export const MesosRenewal = z.object({ format: z.literal(1), invitation: Invitation });
export type MesosRenewal = z.infer<typeof MesosRenewal>;
