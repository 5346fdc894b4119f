// What the server answers under /api/, and the page reads. The two are built and shipped together.
import type { GangView, NodeRoom, PodView, QueueGroup } from '@tender/contracts';

export type { GangView, NodeRoom, QueueGroup };

/** In milliseconds. Both are null if no pod was bound. */
export interface Latency {
  readonly p50: number | null;
  readonly p99: number | null;
}

/** One second or so. What is null was not known, because Tender did not answer. */
export interface Sample extends Latency {
  /** Its end, in milliseconds since 1970. */
  readonly at: number;
  readonly boundPerSecond: number | null;
  readonly pending: number | null;
}

export interface Trend {
  readonly samples: readonly Sample[];
  /** Over all the samples. */
  readonly overall: Latency & { readonly bound: number };
}

/** The first items of a list. `cut` says that there are more. */
export interface Truncated<Item> {
  readonly items: readonly Item[];
  readonly cut: boolean;
}

/** `/api/overview` */
export interface Overview {
  readonly schedulerName: string;
  /** By the server's clock, which may differ from the browser's. */
  readonly at: number;
  readonly trend: Trend;
  /** By name. */
  readonly nodes: Truncated<NodeRoom>;
  readonly queue: readonly QueueGroup[];
  /** Those with pending members come first. */
  readonly gangs: Truncated<GangView>;
}

/** A pod without its labels and annotations. */
export type PodRow = Pick<PodView, 'namespace' | 'name' | 'uid' | 'state' | 'node'>;

/** `/api/pods`, with `node`, `namespace`, `gang` or `prefix` as in a PodFilter. */
export type Pods = Truncated<PodRow>;

/** `/api/why?uid=`. It is empty if the pod has gone. */
export interface Why {
  readonly pod?: PodRow & Pick<PodView, 'gang'>;
  /** What `tender why` prints. */
  readonly lines: readonly string[];
  readonly traceUrl?: string;
}
