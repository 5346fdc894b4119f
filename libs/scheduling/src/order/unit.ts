import { compareQueueKeys, type QueueKey } from '@tender/contracts';
import type { Gang } from '../gangs/gang.js';
import type { PendingPod } from '../ledger/pending-pod.js';

/** What is placed whole or not at all: a pod, or a gang at its least size. */
export type Unit = PendingPod | Gang;

export const podsOf = (unit: Unit): PendingPod[] =>
  unit.kind === 'pod' ? [unit] : [...unit.pending.values()];

/** A gang stands where its first member would. The unit must have a pending pod. */
export function queueKeyOfUnit(unit: Unit): QueueKey {
  return podsOf(unit)
    .map(({ queueKey }) => queueKey)
    .reduce((first, key) => (compareQueueKeys(key, first) < 0 ? key : first));
}
