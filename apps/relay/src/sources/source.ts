import type { Loan, Offer, WantedLaunch } from '@tender/contracts';
import type { Instant } from '@tender/time';
import type { HostStatus } from '../hosts/host-status.js';

/** What a virtual Node shows. */
export type NodeTemplate = Pick<Loan, 'resources' | 'labels' | 'architecture' | 'simulated' | 'until'> & {
  readonly annotations?: Readonly<Record<string, string>>;
};

/** A source's report that a task has ended. */
export interface TaskEnd {
  readonly succeeded: boolean;
  readonly reason: string;
  readonly message: string;
  /** The executor saw it end, so its own report will have details if it is still connected. */
  readonly seenByExecutor: boolean;
  /** The source has only lost track of it. */
  readonly mayStillRun?: boolean;
}

/** Where a host's room comes from. Pods, their status and their logs take the same path whatever it is. */
export interface Source {
  /** A launch uses its offer up, and may have to wait for an executor to start. */
  readonly spendsOffers: boolean;
  /** Undefined while it is not known. */
  nodeTemplateOf(host: HostStatus): NodeTemplate | undefined;
  /** Undefined while it is not known. */
  isReady(host: HostStatus): boolean | undefined;
  /** Its Node goes once its pods have ended. */
  isLeaving(host: HostStatus): boolean;
  /** The offer, or why there is none, in words that follow the host's name. */
  offerOf(host: HostStatus, nodeIsCurrent: boolean, now: Instant): Offer | string;
  /** Takes resources for a task from the current offer, or says why it cannot, in the same form. */
  take?(launch: WantedLaunch, now: Instant): string | undefined;
  endOf?(taskId: string): TaskEnd | undefined;
  /** The host's pods or launches may have changed. */
  reconcile?(now: Instant): void;
}
