import { EventEmitter, once } from 'node:events';
import type { KubeObject } from '@tender/contracts';
import { Reflector, type KubeClient } from '@tender/kube';
import { createLogger } from '@tender/service';
import { PODS_PATH } from '../objects.js';

const STALL_MS = 120_000;

/** Counts bound pods. The server filters the watch, so every contender costs it one message a pod. */
export class Observer {
  readonly synced: Promise<void>;
  private readonly bound = new Set<string>();
  private lastBoundAt = 0;
  private readonly changes = new EventEmitter();

  constructor(
    kube: KubeClient,
    private readonly signal: AbortSignal,
  ) {
    this.synced = new Reflector<KubeObject>(kube, {
      path: PODS_PATH,
      query: { fieldSelector: 'spec.nodeName!=' },
      log: createLogger('error'),
      signal,
      upsert: ({ metadata }) => this.record(metadata.uid),
      remove: () => undefined,
    }).synced;
  }

  /** Waits until this many pods are bound, and gives the moment at which the latest was seen. */
  async untilBound(count: number): Promise<number> {
    if (this.bound.size >= count) return this.lastBoundAt;
    const stalled = new AbortController();
    const timer = setTimeout(() => stalled.abort(), STALL_MS);
    const extend = () => timer.refresh();
    this.changes.on('bound', extend);
    try {
      const signal = AbortSignal.any([this.signal, stalled.signal]);
      const [at] = (await once(this.changes, `reached ${count}`, { signal })) as [number];
      return at;
    } catch (cause) {
      this.signal.throwIfAborted();
      const unbound = count - this.bound.size;
      throw new Error(`no pod was bound for ${STALL_MS / 1000} s, with ${unbound} awaited`, { cause });
    } finally {
      clearTimeout(timer);
      this.changes.off('bound', extend);
    }
  }

  private record(uid: string): void {
    if (this.bound.has(uid)) return;
    this.bound.add(uid);
    this.lastBoundAt = performance.now();
    this.changes.emit('bound');
    this.changes.emit(`reached ${this.bound.size}`, this.lastBoundAt);
  }
}
