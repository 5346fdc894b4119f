import {
  EXPLAIN,
  LIST_MISSES,
  type Call,
  type Explanation,
  type Listing,
  type NextTry,
  type PodView,
} from '@tender/contracts';

/** Whatever carries questions to a running Tender. */
export interface Asker {
  ask<Message, Reply>(call: Call<Message, Reply>, message: Message): Promise<Reply>;
  list<Query, Item>(listing: Listing<Query, Item>, query: Query, enough?: number): Promise<Item[]>;
  /** One for each pod, or nothing if the queue does not answer. */
  nextTries(uids: readonly string[]): Promise<(NextTry | null)[] | undefined>;
}

/** The ledger's explanation, with what only the queue and the asker know. */
export interface Report extends Explanation {
  /** Set for a pod that is still to be placed. */
  readonly nextTry?: NextTry | { readonly state: 'queue-silent' | 'not-queued' };
  readonly traceUrl?: string;
}

export const isUnplaced = ({ state }: PodView) => ['Queued', 'Waiting', 'Preempting'].includes(state);

export async function fetchReport(
  { client, jaegerUrl }: { readonly client: Asker; readonly jaegerUrl?: string },
  listed: PodView,
  options: { allNodes?: boolean } = {},
): Promise<Report> {
  const report = await findReport(client, listed.uid, options);
  if (!report) return { pod: listed, summary: 'It was deleted a moment ago.' };
  const { traceId } = report.pod;
  return { ...report, traceUrl: jaegerUrl && traceId && `${jaegerUrl}/trace/${traceId}` };
}

/** There is none for a pod that has gone. */
export async function findReport(
  client: Asker,
  uid: string,
  { allNodes = false } = {},
): Promise<Report | undefined> {
  const { explanation } = await client.ask(EXPLAIN, { uid });
  if (!explanation) return undefined;
  const { pod, misses } = explanation;
  const nextTry = async (): Promise<Report['nextTry']> => {
    const tries = await client.nextTries([uid]);
    return tries ? (tries[0] ?? { state: 'not-queued' }) : { state: 'queue-silent' };
  };
  return {
    ...explanation,
    misses: misses && allNodes ? { ...misses, nearest: await client.list(LIST_MISSES, { uid }) } : misses,
    nextTry: isUnplaced(pod) ? await nextTry() : undefined,
  };
}
