import type { Grants } from './tasks/grants.js';
import type { TaskTable } from './tasks/task-table.js';

/** What an overseer may see and do of a running executor. */
export interface SupervisedExecutor {
  readonly table: Pick<TaskTable, 'tasks' | 'isClosing' | 'hasAbandoned' | 'takeBack'>;
  /** Has the table look at the grants at once. */
  wake(): void;
  isConnected(): boolean;
}

/** Whoever starts an executor in place of a host's owner. Its tasks end with the executor, so none is inherited. */
export interface Supervisor {
  /** The `agent` of the reports, and the revision that they start above. */
  readonly agent: string;
  readonly revision: number;
  readonly grants: Grants;
  onStart(executor: SupervisedExecutor): void;
  /** The table has news. */
  onChange(): void;
  /** NATS failed at the first try, or has rejected the credential for good. */
  onUnusable(why: string): void;
}
