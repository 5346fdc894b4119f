import { EXPLAIN, LIST_MISSES, type Explanation, type NextTry, type PodView } from '@tender/contracts';
import type { Inquiry } from './inquiry.js';

/** The ledger's explanation, with what only the queue and the command know. */
export interface Report extends Explanation {
  /** Set for a pod that is still to be placed. */
  readonly nextTry?: NextTry | { readonly state: 'queue-silent' | 'not-queued' };
  readonly traceUrl?: string;
}

export const isUnplaced = ({ state }: PodView) => ['Queued', 'Waiting', 'Preempting'].includes(state);

export async function fetchReport(
  { client, jaegerUrl }: Inquiry,
  listed: PodView,
  { allNodes = false } = {},
): Promise<Report> {
  const { uid } = listed;
  const { explanation } = await client.ask(EXPLAIN, { uid });
  if (!explanation) return { pod: listed, summary: 'It was deleted a moment ago.' };
  const { pod, misses } = explanation;
  const nextTry = async (): Promise<Report['nextTry']> => {
    const tries = await client.nextTries([uid]);
    return tries ? (tries[0] ?? { state: 'not-queued' }) : { state: 'queue-silent' };
  };
  return {
    ...explanation,
    misses: misses && allNodes ? { ...misses, nearest: await client.list(LIST_MISSES, { uid }) } : misses,
    nextTry: isUnplaced(pod) ? await nextTry() : undefined,
    traceUrl: jaegerUrl && pod.traceId && `${jaegerUrl}/trace/${pod.traceId}`,
  };
}
