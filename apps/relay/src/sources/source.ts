import type { Loan, Offer, WantedLaunch } from '@tender/contracts';
import type { Instant } from '@tender/time';
import type { HostStatus } from '../hosts/host-status.js';

/** What a virtual Node shows. */
export type NodeTemplate = Pick<Loan, 'resources' | 'labels' | 'architecture' | 'simulated' | 'until'> & {
  readonly annotations?: Readonly<Record<string, string>>;
};

/** A source's word that a task is over. */
export interface TaskEnd {
  readonly succeeded: boolean;
  readonly reason: string;
  readonly message: string;
  /** The executor saw it end, so its own report will say more, if it can still be heard. */
  readonly seenByExecutor: boolean;
}

/** Where a host's room comes from. Pods, their status and their logs take the same path whatever it is. */
export interface Source {
  /** A launch uses its offer up, and may have to wait for an executor to start. */
  readonly spendsOffers: boolean;
  /** Nothing while it is not known. */
  nodeTemplateOf(host: HostStatus): NodeTemplate | undefined;
  /** Nothing while it is not known. */
  isReady(host: HostStatus): boolean | undefined;
  /** Its Node goes once its pods have ended. */
  isLeaving(host: HostStatus): boolean;
  /** The offer, or why there is none, in words that follow the host's name. */
  offerOf(host: HostStatus, nodeIsCurrent: boolean, now: Instant): Offer | string;
  /** Takes room for a task from the standing offer, or says why it cannot, in the same words. */
  take?(launch: WantedLaunch, now: Instant): string | undefined;
  endOf?(taskId: string): TaskEnd | undefined;
  /** The host's pods or launches may have changed. */
  reconcile?(now: Instant): void;
}
