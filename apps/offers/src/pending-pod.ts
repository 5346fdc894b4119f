import type { Turn } from '@tender/contracts';
import type { PodInfo } from '@tender/placement';

export interface OpenClaim {
  readonly node: string;
  /** When it counts as stuck. */
  deadline: number;
}

/** A pod that this scheduler owes a node. */
export interface PendingPod {
  /** The latest version seen. While there is a claim, it is the claim's version. */
  pod: PodInfo;
  readonly turn: Turn;
  claim?: OpenClaim;
  /** The last reason given for its wait. */
  reason?: string;
}
