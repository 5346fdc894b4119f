import { z } from 'zod';
import { WantedLaunch } from './host-protocol.js';
import { Invitation } from './invitation.js';
import { Loan } from './loan.js';
import { TaskId } from './task-record.js';

// What relay and executor say to each other through Mesos, as JSON. All else takes the path of a lent host.

/** A task's `data`. The invitation's seed is a secret. */
export const MesosTaskData = z.object({
  format: z.literal(1),
  launch: WantedLaunch,
  invitation: Invitation,
  /** The same for every task of one executor. */
  terms: Loan.pick({ allows: true, simulated: true }),
});
export type MesosTaskData = z.infer<typeof MesosTaskData>;

/** A MESSAGE to the executor: the master calls this task lost, so it must stop. */
export const MesosTaskLost = z.object({ format: z.literal(1), lost: TaskId });
export type MesosTaskLost = z.infer<typeof MesosTaskLost>;
