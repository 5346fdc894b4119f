import type { QueueKey } from '@tender/contracts';
import type { PodInfo } from '@tender/placement';

export interface OpenClaim {
  readonly node: string;
  readonly madeAt: number;
  /** The volume claims that must be bound first. */
  readonly volumes: readonly string[];
  /** When it is fenced, if it is still open. */
  deadline: number;
  /** What the pod is told then. */
  lapse: string;
}

/** A pod that this scheduler owes a node. */
export interface PendingPod {
  /** The latest version seen. While there is a claim, it is the claim's version. */
  pod: PodInfo;
  readonly turn: QueueKey;
  claim?: OpenClaim;
  /** The value in its fence condition, which is new after each fence. */
  fence?: string;
  /** The last reason given for its wait, by a verdict or by a fence. */
  reason?: string;
  /** The queue's span for it. A gang's members are claimed whichever of them was asked about. */
  trace?: string;
}
