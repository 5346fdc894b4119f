import type { Change, NodeState } from '@tender/placement';
import { addMs, LONG_AGO, msBetween, type Clock } from '@tender/time';
import { ClusterChanges } from './cluster-changes.js';
import type { EquivalenceClass } from './equivalence-class.js';
import { TimeBudget } from './time-budget.js';

/** A class that has missed more batches of changes is tried without the cheap test. */
const MAX_BATCHES = 8;
/** A refusal that took longer than this is not repeated until several times as long has passed. */
const SLOW_REFUSAL_MS = 20;
const REST_FACTOR = 3;
/** The time for tries that only renew a reason. */
const REFRESH_SHARE = 0.1;
const REFRESH_BURST_MS = 50;

/** The classes that were refused or are being tried, and the changes that could help them. */
export class UnschedulablePods {
  private readonly classes = new Set<EquivalenceClass>();
  /** Classes that the queue has asked about again, although nothing is known to help them. */
  private readonly refreshes = new Set<EquivalenceClass>();
  private readonly refreshBudget: TimeBudget;
  private batch = new ClusterChanges();
  private stale = false;
  private reviewedAt = LONG_AGO;

  constructor(private readonly clock: Clock) {
    this.refreshBudget = new TimeBudget(clock, REFRESH_SHARE, REFRESH_BURST_MS);
  }

  get needsReview(): boolean {
    return this.stale || this.refreshes.size > 0;
  }

  get msSinceReview(): number {
    return msBetween(this.reviewedAt, this.clock.now());
  }

  has(group: EquivalenceClass): boolean {
    return this.classes.has(group);
  }

  /** From now on the class collects the changes of these kinds, or of any. */
  add(group: EquivalenceClass, curedBy: ReadonlySet<Change> | undefined, refusalMs = group.refusalMs): void {
    this.classes.add(group);
    group.curedBy = curedBy;
    group.refusalMs = refusalMs;
    this.stale ||= group.hasChanges;
  }

  rest(group: EquivalenceClass): void {
    if (group.refusalMs > SLOW_REFUSAL_MS) group.notBefore = addMs(this.clock.now(), REST_FACTOR * group.refusalMs);
  }

  delete(group: EquivalenceClass): void {
    this.classes.delete(group);
    this.refreshes.delete(group);
  }

  note(change: Change, node: NodeState | undefined): void {
    if (this.classes.size === 0) return;
    this.batch.add(change, node);
    this.stale = true;
  }

  /** Has the class tried at the next review, whatever has changed. */
  force(group: EquivalenceClass): void {
    group.changes = 'any';
    this.stale = true;
  }

  /** The same, as the time for refreshes allows. */
  refresh(group: EquivalenceClass): void {
    if (this.classes.has(group)) this.refreshes.add(group);
  }

  /** Gives each class the changes that concern it, and returns those that may be tried now. */
  review(): EquivalenceClass[] {
    this.releaseRefreshes();
    if (!this.stale) return [];
    const { batch } = this;
    const now = (this.reviewedAt = this.clock.now());
    this.batch = new ClusterChanges();
    this.stale = false;
    const due = [];
    for (const group of this.classes) {
      const helps = batch.kinds.size > 0 && !group.curedBy?.isDisjointFrom(batch.kinds);
      if (helps && group.changes !== 'any' && group.changes.push(batch) > MAX_BATCHES) group.changes = 'any';
      if (!group.hasChanges || group.paused) continue;
      if (now >= group.notBefore) due.push(group);
      else this.stale = true;
    }
    return due;
  }

  private releaseRefreshes(): void {
    for (const group of this.refreshes) {
      if (this.refreshBudget.leftMs <= 0) return;
      this.refreshes.delete(group);
      if (group.asking.size === 0) continue;
      this.refreshBudget.spend(group.refusalMs);
      this.force(group);
    }
  }
}
