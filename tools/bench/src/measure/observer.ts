import { EventEmitter, once } from 'node:events';
import type { CoreV1Event } from '@kubernetes/client-node';
import type { KubeClient, Query } from '@tender/kube';
import type { KubeObject, Stored } from '@tender/kube-model';
import { EVENTS_PATH, isTimed } from '../objects.js';
import { BOUND_PODS, follow } from '../watching.js';

const STALL_MS = 300_000;

/** What to watch, and which pod an object speaks of, if it counts. */
interface Sighting {
  readonly what: string;
  readonly path: string;
  readonly query?: Query;
  readonly podOf: (object: KubeObject) => string | undefined;
}

const subjectOf = (event: KubeObject) => (event as Stored<CoreV1Event>).involvedObject.name;

export const BINDINGS: Sighting = {
  what: 'Binding',
  ...BOUND_PODS,
  podOf: ({ metadata: { name } }) => (isTimed(name) ? name : undefined),
};
export const ANY_EVENTS: Sighting = { what: 'event', path: EVENTS_PATH, podOf: subjectOf };
export const SCHEDULED_EVENTS: Sighting = { ...ANY_EVENTS, query: { fieldSelector: 'reason=Scheduled' } };

/** Counts the pods that something has happened to. */
export class Observer {
  readonly synced: Promise<void>;
  private readonly seen = new Set<string>();
  private lastSeenAt = 0;
  private readonly changes = new EventEmitter().setMaxListeners(0);

  constructor(
    kube: KubeClient,
    private readonly sighting: Sighting,
    private readonly signal: AbortSignal,
  ) {
    const { path, query, podOf } = sighting;
    this.synced = follow(kube, { path, query, signal, upsert: (object) => this.record(podOf(object)) });
  }

  /** It has no time limit, so await `untilCount` beside it. */
  async untilSeen(pod: string): Promise<void> {
    if (!this.seen.has(pod)) await once(this.changes, `seen ${pod}`, { signal: this.signal });
  }

  /** Waits for this many pods, and gives the moment at which the latest was seen. */
  async untilCount(count: number): Promise<number> {
    if (this.seen.size >= count) return this.lastSeenAt;
    const stalled = new AbortController();
    const timer = setTimeout(() => stalled.abort(), STALL_MS);
    const extend = () => timer.refresh();
    this.changes.on('seen', extend);
    try {
      const signal = AbortSignal.any([this.signal, stalled.signal]);
      const [at] = (await once(this.changes, `reached ${count}`, { signal })) as [number];
      return at;
    } catch (cause) {
      this.signal.throwIfAborted();
      const awaited = count - this.seen.size;
      throw new Error(`no ${this.sighting.what} came for ${STALL_MS / 1000} s, with ${awaited} awaited`, {
        cause,
      });
    } finally {
      clearTimeout(timer);
      this.changes.off('seen', extend);
    }
  }

  private record(pod: string | undefined): void {
    if (pod === undefined || this.seen.has(pod)) return;
    this.seen.add(pod);
    this.lastSeenAt = performance.now();
    this.changes.emit('seen');
    this.changes.emit(`seen ${pod}`);
    this.changes.emit(`reached ${this.seen.size}`, this.lastSeenAt);
  }
}
