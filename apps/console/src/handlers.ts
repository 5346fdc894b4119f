import {
  LIST_GANGS,
  LIST_PODS,
  PodFilter,
  STATS_QUEUE,
  STATS_ROOM,
  Uid,
  type GangView,
  type PodView,
} from '@tender/contracts';
import { findReport, printable, reportLines, type QueryClient } from '@tender/report';
import { z } from 'zod';
import type { Overview, PodRow, Pods, Truncated, Why } from './api.js';
import type { History } from './history.js';
import { HttpError } from './http-error.js';
import { TRACE_ID } from './settings.js';

const MAX_NODES = 20_000;
const MAX_GANGS_READ = 5000;
const MAX_GANGS = 200;
const MAX_PODS = 500;

const PodsQuery = PodFilter.pick({ namespace: true, prefix: true, node: true, gang: true }).strict();
const WhyQuery = z.strictObject({ uid: Uid });

export interface HandlerContext {
  readonly client: QueryClient;
  readonly history: History;
  readonly schedulerName: string;
  readonly traceUrl: string | undefined;
}

/** One list after another, so that the ledger schedules between their pages. */
export async function getOverview({ client, history, schedulerName }: HandlerContext): Promise<Overview> {
  const nodes = await client.list(STATS_ROOM, {}, MAX_NODES + 1);
  const queue = await client.list(STATS_QUEUE, {});
  const gangs = await client.list(LIST_GANGS, {}, MAX_GANGS_READ);
  return {
    schedulerName,
    at: Date.now(),
    trend: history.trend,
    nodes: first(MAX_NODES, nodes.sort(byName)),
    // A reason quotes names, and a bidirectional control character in one would reverse the rest of the
    // sentence.
    queue: queue.map((group) => ({ ...group, reason: group.reason && printable(group.reason) })),
    gangs: first(MAX_GANGS, gangs.sort(pendingFirst)),
  };
}

export async function getPods({ client }: HandlerContext, query: URLSearchParams): Promise<Pods> {
  const pods = await client.list(LIST_PODS, read(PodsQuery, query), MAX_PODS + 1);
  return first(MAX_PODS, pods.sort(byName).map(rowOf));
}

export async function getWhy(context: HandlerContext, query: URLSearchParams): Promise<Why> {
  const report = await findReport(context.client, read(WhyQuery, query).uid);
  if (!report) return { lines: [] };
  const { traceId, gang } = report.pod;
  const traceUrl = traceId && context.traceUrl?.replaceAll(TRACE_ID, encodeURIComponent(traceId));
  const lines = reportLines({ ...report, traceUrl }).map(printable);
  return { pod: { ...rowOf(report.pod), gang }, lines, traceUrl };
}

function read<Query>(schema: z.ZodType<Query>, query: URLSearchParams): Query {
  const result = schema.safeParse(Object.fromEntries(query));
  if (result.error) throw new HttpError(400, z.prettifyError(result.error));
  return result.data;
}

const rowOf = ({ namespace, name, uid, state, node }: PodView): PodRow => ({
  namespace,
  name,
  uid,
  state,
  node,
});

const first = <Item>(max: number, items: Item[]): Truncated<Item> => ({
  items: items.slice(0, max),
  cut: items.length > max,
});

// Not by locale: collating 5,000 names would hold up a scheduler in the same process.
const byName = (a: { name: string }, b: { name: string }) => (a.name < b.name ? -1 : Number(a.name > b.name));

const pendingFirst = (a: GangView, b: GangView) =>
  Math.sign(b.pending) - Math.sign(a.pending) || byName(a, b);
