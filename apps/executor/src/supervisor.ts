import type { Invitation } from '@tender/contracts';
import type { Grants } from './tasks/grants.js';
import type { TaskTable } from './tasks/task-table.js';

/** The part of a running executor that its supervisor may use. */
export interface SupervisedExecutor {
  readonly table: Pick<TaskTable, 'tasks' | 'isClosing' | 'hasAbandoned' | 'takeBack'>;
  /** Makes the table read the grants at once. */
  wake(): void;
  isConnected(): boolean;
}

/** Runs an executor for Mesos instead of a host's owner. Its tasks end with the executor, so none is inherited. */
export interface Supervisor {
  /** The `agent` of the reports, and the revision that they start above. */
  readonly agent: string;
  readonly revision: number;
  readonly grants: Grants;
  /** The latest NATS credential. One that is refused or has expired ends no pod, as another may come. */
  credential(): Invitation;
  onStart(executor: SupervisedExecutor): void;
  /** The table has changed. */
  onChange(): void;
  /** NATS failed at the first try. */
  onUnusable(why: string): void;
}
