import type { Invitation, Loan, PortRanges } from '@tender/contracts';
import type { Logger } from '@tender/service';
import type { Devices } from './pods/devices.js';
import type { Runtime, RuntimeOptions } from './runtime.js';
import type { Supervisor } from './supervisor.js';

export const EXECUTOR_DEFAULTS = {
  launchGraceMs: 300_000,
  stopTimeoutMs: 30_000,
  /** How long a host that is gone waits for the relay's answer. */
  releaseWaitMs: 4000,
  /** How much longer it waits while the relay has logs to fetch. It outlasts a failover of the relay. */
  logsWaitMs: 20_000,
  /** How long NATS may refuse a credential that once worked before the loan ends. */
  refusalGraceMs: 30_000,
  /** With less than this free, the host takes no new pods. */
  minFreeDiskBytes: 0,
};

export interface ExecutorOptions extends Partial<typeof EXECUTOR_DEFAULTS> {
  readonly invitation: Invitation;
  readonly loan: Loan;
  /** The executor's own. It is made if need be, and locked. */
  readonly folder: string;
  readonly createRuntime: (options: RuntimeOptions) => Runtime | Promise<Runtime>;
  readonly log: Logger;
  /** Takes the host back. */
  readonly signal: AbortSignal;
  /** Ends the executor, and leaves the pods running for the next one. */
  readonly leave?: AbortSignal;
  /** The CDI names of the loan's devices. A simulated host makes names up. */
  readonly devices?: Devices;
  readonly cdiDirs?: readonly string[];
  /** The lent ports that pods may take now, given those that they hold. Without it, all. */
  readonly findUsablePorts?: (held: ReadonlySet<number>) => Promise<PortRanges>;
  /** Gets the lines for the host's owner, which otherwise go to the log. */
  readonly say?: (line: string) => void;
  /** Called when it has connected to NATS. */
  readonly onReady?: () => void;
  /** Called once nothing runs any more, with the folder still locked. */
  readonly onTakenBack?: (why: 'time' | 'signal' | 'rejection') => void;
  readonly supervisor?: Supervisor;
}

export type ResolvedOptions = Required<
  Omit<ExecutorOptions, 'cdiDirs' | 'devices' | 'findUsablePorts' | 'supervisor'>
> &
  Pick<ExecutorOptions, 'findUsablePorts' | 'supervisor'>;
