import { compareQueueKeys, type QueueKey, type Verdict, type Wake } from '@tender/contracts';
import { Heap } from 'heap-js';

export const QUEUE_STATES = ['ready', 'asked', 'claimed', 'waiting'] as const;
export type QueueState = (typeof QUEUE_STATES)[number];

const MIN_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 60_000;
/** Heals a lost wake about a voided claim. */
const CLAIM_RECHECK_MS = 10_000;
const MIN_UNKNOWN_DELAY_MS = 10;

export interface Entry {
  readonly uid: string;
  readonly turn: QueueKey;
  /** Changes when someone edits the pod, but not when its status is written. */
  fingerprint: string;
  state: QueueState;
  /** When a claimed or waiting pod is asked about again. */
  dueAt: number;
  /** Verdicts of `waits` in a row. */
  failures: number;
  /** Claims that ended without a Binding. */
  voids: number;
  /** Verdicts of `unknown` in a row. */
  misses: number;
  /** Set by a wake that came while the pod was asked about: the verdict on its way may be outdated. */
  askAgainAt?: number;
}

const backoffMs = (failures: number, first = MIN_BACKOFF_MS) =>
  Math.min(first * 2 ** (failures - 1), MAX_BACKOFF_MS);

/** Decides which pods to ask about next. It has no clock and does no I/O. */
export class PodQueue {
  private readonly entries = new Map<string, Entry>();
  // Both heaps keep what has been removed or rescheduled, and skip it when it comes to the top.
  private readonly ready = new Heap<Entry>((a, b) => compareQueueKeys(a.turn, b.turn));
  private readonly timers = new Heap<{ at: number; entry: Entry }>((a, b) => a.at - b.at);
  private readonly counts: Record<QueueState, number> = { ready: 0, asked: 0, claimed: 0, waiting: 0 };

  get(uid: string): Readonly<Entry> | undefined {
    return this.entries.get(uid);
  }

  count(state: QueueState): number {
    return this.counts[state];
  }

  observe(uid: string, turn: QueueKey, fingerprint: string, now: number): void {
    const known = this.entries.get(uid);
    if (!known) {
      const entry: Entry = {
        uid,
        turn,
        fingerprint,
        state: 'ready',
        dueAt: now,
        failures: 0,
        voids: 0,
        misses: 0,
      };
      this.entries.set(uid, entry);
      this.counts.ready++;
      this.ready.push(entry);
    } else if (known.fingerprint !== fingerprint) {
      Object.assign(known, { fingerprint, failures: 0, voids: 0 });
      this.askAgain(known, now, now);
    }
  }

  remove(uid: string): void {
    const entry = this.entries.get(uid);
    if (!entry) return;
    this.entries.delete(uid);
    this.counts[entry.state]--;
    // While the ledger is away nothing is taken, so nothing else would bound the heap.
    if (this.ready.length > 2 * this.entries.size + 1024)
      this.ready.init(this.ready.toArray().filter((one) => this.isCurrent(one)));
  }

  /** Whatever is ready, best first. Each must come back through `settle`. */
  take(max: number, now: number): string[] {
    this.releaseDue(now);
    const uids: string[] = [];
    while (uids.length < max) {
      const entry = this.ready.pop();
      if (!entry) break;
      if (!this.isCurrent(entry)) continue;
      this.move(entry, 'asked');
      uids.push(entry.uid);
    }
    return uids;
  }

  /** No pod becomes ready by itself before this time. */
  nextDueAt(): number {
    return this.timers.peek()?.at ?? Infinity;
  }

  settle(uid: string, { kind }: Pick<Verdict, 'kind'>, now: number): void {
    const entry = this.entries.get(uid);
    if (entry?.state !== 'asked') return;
    const { askAgainAt } = entry;
    entry.askAgainAt = undefined;
    if (kind !== 'unknown') entry.misses = 0;
    if (askAgainAt !== undefined) this.schedule(entry, 'waiting', askAgainAt, now);
    else if (kind === 'claimed') this.schedule(entry, 'claimed', now + CLAIM_RECHECK_MS, now);
    else if (kind === 'waits') this.schedule(entry, 'waiting', now + backoffMs(++entry.failures), now);
    else if (kind === 'unknown')
      this.schedule(entry, 'waiting', now + backoffMs(++entry.misses, MIN_UNKNOWN_DELAY_MS), now);
    else this.schedule(entry, 'waiting', now, now);
  }

  wake({ cause, uids }: Wake, now: number): void {
    for (const uid of uids) {
      const entry = this.entries.get(uid);
      if (!entry) continue;
      // One void is usually an innocent write to the pod. More are a Binding that keeps being refused.
      const delay = cause === 'voided' && entry.voids++ > 0 ? backoffMs(entry.voids - 1) : 0;
      this.askAgain(entry, now + delay, now);
    }
  }

  wakeAll(now: number): void {
    for (const entry of this.entries.values()) this.askAgain(entry, now, now);
  }

  private askAgain(entry: Entry, at: number, now: number): void {
    if (entry.state === 'asked') entry.askAgainAt = Math.min(at, entry.askAgainAt ?? at);
    else if (entry.state !== 'ready') this.schedule(entry, 'waiting', at, now);
  }

  private schedule(entry: Entry, state: 'claimed' | 'waiting', at: number, now: number): void {
    entry.dueAt = at;
    this.move(entry, at <= now ? 'ready' : state);
    if (at <= now) this.ready.push(entry);
    else this.timers.push({ at, entry });
  }

  private releaseDue(now: number): void {
    for (let timer = this.timers.peek(); timer && timer.at <= now; timer = this.timers.peek()) {
      this.timers.pop();
      const { entry, at } = timer;
      if (this.isCurrent(entry) && entry.dueAt === at) this.askAgain(entry, now, now);
    }
  }

  private move(entry: Entry, state: QueueState): void {
    this.counts[entry.state]--;
    this.counts[(entry.state = state)]++;
  }

  private isCurrent(entry: Entry): boolean {
    return this.entries.get(entry.uid) === entry;
  }
}
