import { clipText, MAX_LISTED, traceIdOf, type PodView } from '@tender/contracts';
import { formatAmount } from '@tender/kube-model';
import type { PendingPod } from '../pending-pod.js';
import type { Books } from './books.js';
import { firstEntries } from './first-entries.js';
import type { PodRecord } from './pod-directory.js';

/** The pod's own times are each cut to the second. A greater difference means that the watch was behind. */
const MAX_DISAGREEMENT_MS = 2000;

export function viewPod(books: Books, record: PodRecord): PodView {
  const { ledger, schedulerName } = books;
  const { namespace, name, uid, scheduler, createdAt, priority } = record;
  const pending = ledger.pending.get(uid);
  const info = pending?.pod ?? ledger.cluster.placementOf(uid)?.pod;
  const state = pending ? pendingState(books, pending) : settledState(record, schedulerName);
  const nominated = state === 'Preempting' ? ledger.cluster.nominationOf(uid)?.node.info.name : undefined;
  const traced = scheduler === schedulerName && (pending ?? record.scheduledAt) !== undefined;
  return {
    namespace,
    name,
    uid,
    state,
    scheduler,
    node: record.node ?? pending?.claim?.node ?? nominated,
    createdAt,
    priority,
    sequence: pending?.turn.sequence,
    labels: firstEntries(Object.entries(record.labels ?? {})),
    requests:
      info &&
      firstEntries(
        Array.from(info.requirements.requests, ([resource, amount]) => [
          resource,
          formatAmount(resource, amount),
        ]),
      ),
    gang: ledger.gangs.of(uid)?.name,
    gates: record.gates?.slice(0, MAX_LISTED).map((gate) => clipText(gate.name)),
    reason: pending?.reason,
    took: timeTaken(record),
    traceId: traced ? traceIdOf(uid) : undefined,
  };
}

function pendingState({ ledger }: Books, { pod, claim, reason }: PendingPod): PodView['state'] {
  if (claim) return 'Claimed';
  if (reason === undefined) return 'Queued';
  return pod.requirements.mayPreempt && ledger.evictions.awaitedBy(pod).length > 0 ? 'Preempting' : 'Waiting';
}

function settledState(record: PodRecord, schedulerName: string): PodView['state'] {
  if (record.terminating) return 'Terminating';
  if (record.phase === 'Succeeded' || record.phase === 'Failed') return record.phase;
  if (record.node) return 'Bound';
  if (record.scheduler !== schedulerName) return 'Foreign';
  return record.gates?.length ? 'Gated' : 'Queued';
}

function timeTaken({ createdAt, scheduledAt, arrivedAt, boundAt }: PodRecord): PodView['took'] {
  const stated = Math.max(Date.parse(scheduledAt ?? '') - Date.parse(createdAt), 0);
  if (Number.isNaN(stated)) return undefined;
  const seen = arrivedAt === undefined || boundAt === undefined ? 0 : boundAt - arrivedAt;
  return seen > 0 && Math.abs(seen - stated) < MAX_DISAGREEMENT_MS
    ? { ms: Math.round(seen), witnessed: true }
    : { ms: stated, witnessed: false };
}
