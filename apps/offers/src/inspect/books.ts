import type { Ledger } from '../ledger.js';
import type { PodDirectory } from './pod-directory.js';

/** All that questions are answered from. Nothing in this folder changes the ledger. */
export interface Books {
  readonly ledger: Ledger;
  readonly directory: PodDirectory;
  readonly schedulerName: string;
}
