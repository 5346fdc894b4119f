import type { Fault } from './task.js';

export interface Revocation {
  readonly fault: Fault;
  /** Absent means the pod's own grace. */
  readonly withinMs?: number;
}

/** Admission by Mesos, which owns the host's resources in the executor's place. The table asks in every round. */
export interface Grants {
  /** Whether this launch can be accepted or refused now. Once it returns true, the table owns the task. */
  take(id: string): boolean;
  /** Why this task must stop, or never start. */
  revocationOf(id: string): Revocation | undefined;
}
