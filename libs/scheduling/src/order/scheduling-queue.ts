import { compareQueueKeys, type QueueKey } from '@tender/contracts';
import type { Change, Matcher } from '@tender/placement';
import { msBetween, type Clock, type Instant } from '@tender/time';
import { EquivalenceClass, type Attempt } from './equivalence-class.js';
import { IndexedHeap, type Keyed } from './indexed-heap.js';
import { TimeBudget } from './time-budget.js';
import { queueKeyOfUnit, type Unit } from './unit.js';
import { UnschedulablePods } from './unschedulable-pods.js';

/** While tries that are long, or refused again, stay within this budget, the order is strict. */
const SLOW_WORK_SHARE = 0.25;
const SLOW_WORK_BURST_MS = 500;
/** Past the budget, parked classes are still reviewed this often. */
const REVIEW_INTERVAL_MS = 1000;
/** A refused class that gains a unit is tried at once if its refusal cost less than this. */
const CHEAP_REFUSAL_MS = 5;
/** Bounds the time that one refusal takes to tell. */
const MAX_TOLD_AT_ONCE = 4096;
const FIRST: QueueKey = { priority: Infinity, createdAt: 0, sequence: 0 };

/**
 * The units that are due, and which is next. Their classes wait in three lanes: not yet refused, refused but maybe
 * helped since, and paused in the middle of a try. The first unit of all three is next. If the last two lanes take
 * too much time, the lanes take turns instead, so that no unit's size or shape holds up the others.
 */
export class SchedulingQueue {
  readonly unschedulable: UnschedulablePods;
  private readonly classes = new Map<string, EquivalenceClass>();
  private readonly classOf = new Map<Unit, EquivalenceClass>();
  private readonly active = new IndexedHeap<EquivalenceClass>();
  private readonly retries = new IndexedHeap<EquivalenceClass>();
  private readonly paused = new Set<EquivalenceClass>();
  private readonly postponed = new Set<EquivalenceClass>();
  private readonly budget: TimeBudget;
  private slices = 0;
  private labelKeysRevision = 0;

  constructor(
    private readonly matcher: Matcher,
    private readonly clock: Clock,
  ) {
    this.unschedulable = new UnschedulablePods(clock);
    this.budget = new TimeBudget(clock, SLOW_WORK_SHARE, SLOW_WORK_BURST_MS);
  }

  get hasWork(): boolean {
    return this.active.size + this.retries.size + this.paused.size > 0;
  }

  has(unit: Unit): boolean {
    return this.classOf.has(unit);
  }

  /** Has the unit tried, as it is now. `first` puts it before all others, once. */
  add(unit: Unit, { first = false } = {}): void {
    const group = this.file(unit);
    if (first) group.override = FIRST;
    if (group.paused || group.refusalMs > CHEAP_REFUSAL_MS) this.unschedulable.force(group);
    else this.activate(group);
  }

  /** The unit is owed a verdict again, although nothing has happened to it. */
  refresh(unit: Unit): void {
    const group = this.classOf.get(unit);
    group?.asking.add(unit);
    if (group) this.unschedulable.refresh(group);
  }

  remove(unit: Unit): void {
    const group = this.classOf.get(unit);
    if (!group) return;
    this.classOf.delete(unit);
    group.units.delete(unit);
    group.asking.delete(unit);
    if (group.units.size > 0) {
      if (group.paused?.unit === unit) this.activate(group);
      return;
    }
    this.classes.delete(group.key);
    this.detach(group);
  }

  /** Brings back the postponed classes. */
  tick(): void {
    for (const group of this.postponed) this.activate(group);
  }

  /** Moves the classes that changes may have helped into their lane. */
  beginSlice(): void {
    const { unschedulable, retries, budget, clock } = this;
    this.slices++;
    if (!unschedulable.needsReview) return;
    // Going back to the first class at every change could keep the last from its turn, so that takes time to spare.
    const overdue = retries.size === 0 && unschedulable.msSinceReview >= REVIEW_INTERVAL_MS;
    if (!overdue && budget.leftMs < SLOW_WORK_BURST_MS / 2) return;
    const startedAt = clock.now();
    for (const group of unschedulable.review()) this.enqueue(retries, group);
    budget.spend(msBetween(startedAt, clock.now()));
  }

  /** The caller must `suspend`, `finish`, `postpone` or `park` it before anything else changes. */
  pick(): Attempt | undefined {
    this.splitClasses();
    const heads = [this.headOf(this.active), this.headOf(this.retries), this.nextPaused()];
    const turn = this.slices % heads.length;
    const waiting = [...heads.slice(turn), ...heads.slice(0, turn)].filter((head) => head !== undefined);
    if (waiting.length > 1 && this.budget.leftMs > 0) waiting.sort((a, b) => compareQueueKeys(a.key, b.key));
    const group = waiting[0]?.item;
    const unit = group?.units.peek()?.item;
    if (!group || !unit) return undefined;
    // Only a refusal can stand when the cheap test finds no help.
    if (this.postponed.has(group)) group.changes = 'any';
    const attempt = group.paused ?? {
      group,
      unit,
      changes: this.retries.has(group) ? group.changes : undefined,
      spentMs: 0,
    };
    if (!group.paused) group.changes = [];
    group.paused = undefined;
    for (const lane of [this.active, this.retries, this.paused, this.postponed]) lane.delete(group);
    return attempt;
  }

  /** The try has run out of time, after `ms` in this slice. */
  suspend(attempt: Attempt, ms: number): void {
    const { group } = attempt;
    this.budget.spend(ms);
    attempt.spentMs += ms;
    group.paused = attempt;
    this.paused.add(group);
    this.unschedulable.add(group, undefined);
  }

  /** The try was not refused, so the class's first unit is worth another. */
  finish({ group }: Attempt): void {
    group.override = undefined;
    this.activate(group);
  }

  /** Moves the unit to a class of its own if it now needs one, and gives the attempt as one of that class. */
  separate(attempt: Attempt): Attempt {
    const { unit } = attempt;
    if (this.classKeyOf(unit) === attempt.group.key) return attempt;
    this.finish(attempt);
    const group = this.file(unit);
    return { ...attempt, group };
  }

  /** Until the next tick, or an earlier change. */
  postpone({ group }: Attempt): void {
    this.postponed.add(group);
    this.unschedulable.add(group, group.curedBy, 0);
  }

  /** The cheap test has found that nothing has helped. */
  skip({ group }: Attempt, curedBy: ReadonlySet<Change> | undefined, ms: number): void {
    this.budget.spend(ms);
    this.unschedulable.add(group, curedBy);
  }

  /** Parks the class until a change of these kinds. `tell` gives the refusal to each unit that is owed it. */
  park(
    attempt: Attempt,
    curedBy: ReadonlySet<Change> | undefined,
    startedAt: Instant,
    tell: (unit: Unit) => void,
  ): void {
    const { group, unit, changes, transaction } = attempt;
    for (const asking of new Set([unit, ...group.asking.values().take(MAX_TOLD_AT_ONCE)])) {
      group.asking.delete(asking);
      tell(asking);
    }
    const ms = msBetween(startedAt, this.clock.now());
    if (changes || transaction?.wasPaused) this.budget.spend(ms);
    group.override = undefined;
    this.unschedulable.add(group, curedBy, attempt.spentMs + ms);
    this.unschedulable.rest(group);
    if (group.asking.size > 0) this.unschedulable.force(group);
  }

  private file(unit: Unit): EquivalenceClass {
    const key = this.classKeyOf(unit);
    if (this.classOf.get(unit)?.key !== key) this.remove(unit);
    const group = this.classes.get(key) ?? new EquivalenceClass(key);
    this.classes.set(key, group);
    this.classOf.set(unit, group);
    group.units.set(unit, queueKeyOfUnit(unit));
    group.asking.add(unit);
    return group;
  }

  private activate(group: EquivalenceClass): void {
    this.detach(group);
    group.refusalMs = 0;
    this.enqueue(this.active, group);
  }

  private detach(group: EquivalenceClass): void {
    group.paused = undefined;
    for (const lane of [this.active, this.retries, this.paused, this.postponed, this.unschedulable])
      lane.delete(group);
  }

  private enqueue(lane: IndexedHeap<EquivalenceClass>, group: EquivalenceClass): void {
    const key = keyOf(group);
    if (key) lane.set(group, key);
  }

  /** A class moves back when its first unit has gone. */
  private headOf(lane: IndexedHeap<EquivalenceClass>): Keyed<EquivalenceClass> | undefined {
    for (let head = lane.peek(); head; head = lane.peek()) {
      if (head.key === keyOf(head.item)) return head;
      this.enqueue(lane, head.item);
    }
    return undefined;
  }

  /** Paused tries take turns. */
  private nextPaused(): Keyed<EquivalenceClass> | undefined {
    const [item] = this.paused;
    const key = item && keyOf(item);
    return key && { item, key };
  }

  /** A label that nothing selected on before may tell the pods of a class apart. */
  private splitClasses(): void {
    const { labelKeysRevision } = this.matcher.cluster;
    if (this.labelKeysRevision === labelKeysRevision) return;
    this.labelKeysRevision = labelKeysRevision;
    for (const [unit, { key }] of [...this.classOf]) if (this.classKeyOf(unit) !== key) this.add(unit);
  }

  private classKeyOf(unit: Unit): string {
    if (unit.kind === 'gang') return `gang ${unit.key}`;
    const { pod } = unit;
    // A nominee can take room that the rest of its class cannot.
    if (this.matcher.cluster.nominationOf(pod.uid)) return `nominee ${pod.uid}`;
    return `${this.matcher.classOf(pod)} ${pod.gang?.key}`;
  }
}

const keyOf = (group: EquivalenceClass) => group.override ?? group.units.peek()?.key;
