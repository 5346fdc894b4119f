import type { Fault } from './task.js';

export interface Revocation {
  readonly fault: Fault;
  /** Absent means the pod's own grace. */
  readonly withinMs?: number;
}

/** The word of whoever owns a host's room in the executor's place. The table asks again in every round. */
export interface Grants {
  /** Whether this launch can be answered now. After a yes, the table has the task. */
  take(id: string): boolean;
  /** Why this task must stop, or never start. */
  revocationOf(id: string): Revocation | undefined;
}
