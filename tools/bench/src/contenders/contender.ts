import type { Servers, ServerSpec } from '@tender/sandbox';

export const CONTENDER_NAMES = ['tender', 'kube-scheduler', 'ceiling'] as const;
export type ContenderName = (typeof CONTENDER_NAMES)[number];

export interface Contender {
  readonly name: ContenderName;
  readonly schedulerName: string;
  readonly writesEvents: boolean;
  /** A line of its output that starts the clock, if it comes before the first Binding. */
  readonly readyLine?: string;
  /** Fetches and writes what the command needs, but starts nothing. */
  prepare(servers: Servers, kubeconfig: string): Promise<Omit<ServerSpec, 'name'>>;
  /** Runs once it has been stopped, however the trial ended. */
  cleanUp?(servers: Servers): Promise<void>;
}
