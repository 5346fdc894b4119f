import { clipText, MAX_PODS_NAMED, MAX_QUEUE_GROUPS, type QueueGroup } from '@tender/contracts';
import type { Scan } from './scan.js';
import type { Scheduler } from '../scheduler.js';

/** Every gang has a reason of its own, so there can be nearly as many reasons as pods. */
const MAX_REASONS_COUNTED = 2000;

/** Walks the pending pods first, and then gives their groups: the largest reasons, and one for the rest. */
export function* scanQueue({ ledger, duePods }: Scheduler): Scan<QueueGroup> {
  const [queued, claimed, rest] = [groupOf('Queued'), groupOf('Claimed'), groupOf('Waiting')];
  const byReason = new Map<string, QueueGroup>();
  const waitingFor = (reason: string) => {
    if (!byReason.has(reason) && byReason.size < MAX_REASONS_COUNTED)
      byReason.set(reason, groupOf('Waiting', clipText(reason)));
    return byReason.get(reason) ?? rest;
  };
  for (const pending of ledger.pending.values()) {
    const { namespace, name, uid } = pending.pod;
    const reason = duePods.reasonOf(pending);
    const group = ledger.claims.open.has(uid) ? claimed : reason === undefined ? queued : waitingFor(reason);
    addTo(group, { count: 1, pods: [{ namespace, name, uid }] });
    yield undefined;
  }
  const reasons = [...byReason.values()].sort((a, b) => b.count - a.count);
  for (const small of reasons.splice(MAX_QUEUE_GROUPS)) addTo(rest, small);
  yield* [...reasons, rest, queued, claimed].filter(({ count }) => count > 0);
}

function groupOf(state: QueueGroup['state'], reason?: string): QueueGroup {
  return { state, reason, count: 0, pods: [] };
}

function addTo(group: QueueGroup, { count, pods }: Pick<QueueGroup, 'count' | 'pods'>): void {
  group.count += count;
  group.pods.push(...pods.slice(0, MAX_PODS_NAMED - group.pods.length));
}
