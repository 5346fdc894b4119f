import type { QueueKey } from '@tender/contracts';
import type { PodInfo } from '@tender/placement';

/** A pod that this scheduler owes a node, as the watch last showed it. Only the Ledger changes it. */
export interface PendingPod {
  readonly kind: 'pod';
  readonly uid: string;
  readonly queueKey: QueueKey;
  /** While there is a claim, this is the claim's version. */
  pod: PodInfo;
  /** The value in its fence condition, which is new after each fence. */
  fence: string | undefined;
  /** The message of its PodScheduled condition. */
  shownReason: string | undefined;
}
