import type { Amounts } from '@tender/contracts';
import type { Devices } from '../pods/devices.js';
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
  /** The CPU and memory that this task's pod may use. */
  limitsOf(id: string): Amounts;
  /** The devices that the executor may use now, or why that cannot be known. Absent means all of the host's. */
  allocatedDevices?: () => Devices | string;
}
