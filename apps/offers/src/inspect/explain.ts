import {
  clipText,
  MAX_LISTED,
  MAX_REASONS_A_NODE,
  NEAREST_MISSES,
  type Explanation,
  type Miss,
  type PodView,
} from '@tender/contracts';
import { nameOf, type NodeMiss } from '@tender/placement';
import type { Scan } from './pager.js';
import type { Books } from './books.js';
import { diagnose, type Diagnosis } from './diagnosis.js';
import { viewGang } from './gang-view.js';
import { viewPod } from './pod-view.js';

export function explain(books: Books, uid: string, now: number): Explanation | undefined {
  const { ledger, directory, schedulerName } = books;
  const record = directory.pods.get(uid);
  if (!record) return undefined;
  const pod = viewPod(books, record);
  const pending = ledger.pending.get(uid);
  const gang = ledger.gangs.of(uid);
  const { summary, survey, smallestChange, victims }: Diagnosis = pending
    ? diagnose(ledger, pending, now)
    : { summary: describeSettled(pod, schedulerName) };
  return {
    pod,
    summary: clipText(summary),
    gang: gang && viewGang(ledger, gang),
    misses: survey && {
      pod: survey.pod.name,
      nodes: survey.misses.length,
      nearest: survey.misses.slice(0, NEAREST_MISSES).map(wordMiss),
    },
    smallestChange: smallestChange && { ...smallestChange, change: clipText(smallestChange.change) },
    victims: victims && { count: victims.length, names: victims.slice(0, MAX_LISTED).map(nameOf) },
  };
}

/** The nodes are judged at once, and worded page by page. */
export function scanMisses({ ledger }: Books, uid: string, now: number): Scan<Miss> {
  const pending = ledger.pending.get(uid);
  const misses = (pending && diagnose(ledger, pending, now).survey?.misses) ?? [];
  return misses.values().map(wordMiss);
}

function wordMiss({ node, reasons }: NodeMiss): Miss {
  return { node: node.name, reasons: reasons.slice(0, MAX_REASONS_A_NODE).map(clipText) };
}

/** For a pod that is owed no node. */
function describeSettled({ state, node, scheduler, gates = [], took }: PodView, ours: string): string {
  const where = node ? ` on ${node}` : '';
  switch (state) {
    case 'Terminating':
      return node ? `It is being deleted from ${node}.` : 'It is being deleted, and will get no node.';
    case 'Succeeded':
    case 'Failed':
      return `It has finished${where} with the phase ${state}, and holds no room.`;
    case 'Gated':
      return `It is not tried until its scheduling gates are removed: ${gates.join(', ')}.`;
    case 'Foreign':
      return `It belongs to the scheduler ${scheduler}. Tender places only pods with schedulerName: ${ours}.`;
    case 'Bound':
      if (!took) return `It was created on ${node}, so no scheduler placed it.`;
      if (scheduler !== ours) return `It is on ${node}, and belongs to the scheduler ${scheduler}.`;
      return `It was bound to ${node} ${describeTime(took)} after its creation.`;
    default:
      return 'Tender could not read this pod. The log of its offers service has the error.';
  }
}

function describeTime({ ms, witnessed }: NonNullable<PodView['took']>): string {
  if (witnessed) return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(3)} s`;
  return ms === 0 ? 'less than 1 s' : `about ${ms / 1000} s`;
}
