import type { DuePod } from '@tender/contracts';
import { Matcher, Transaction } from '@tender/placement';
import { addMs, LONG_AGO, msBetween, type Clock, type Instant } from '@tender/time';
import { Committer } from './committer.js';
import { POSTPONE, waitForStart, waitOn, type Decision, type Wait } from './decision.js';
import type { Effect } from './effects.js';
import { Ledger } from './ledger/ledger.js';
import type { SchedulerOptions } from './options.js';
import { curesOf } from './order/cluster-changes.js';
import { DuePods } from './order/due-pods.js';
import type { Attempt } from './order/equivalence-class.js';
import { Intake } from './order/intake.js';
import { SchedulingQueue } from './order/scheduling-queue.js';
import { podsOf } from './order/unit.js';
import { Planner } from './planner.js';
import { StarvingGangs } from './reservations/starving-gangs.js';

/** Watches, Leases and questions get their turn after each slice. */
const SLICE_MS = 50;
/** A try is paused only after this long, so that short ones never are. */
const MIN_TRY_MS = 20;
const TICK_MS = 250;
const REVIEW_POLL_MS = 20;
const NO_CURE = new Set<never>();

export interface Slice {
  readonly effects: readonly Effect[];
  /** How many units were picked. */
  readonly picks: number;
  /** Call `run` again after this long, or as soon as the ledger changes or a pod is due. */
  readonly idleMs: number;
}

/** Decides which due unit is next, and where it goes. It does no I/O, and knows the time only from its clock. */
export class Scheduler {
  readonly ledger: Ledger;
  readonly planner: Planner;
  readonly duePods: DuePods;
  readonly starving: StarvingGangs;
  private readonly queue: SchedulingQueue;
  private readonly intake: Intake;
  private readonly committer: Committer;
  private effects: Effect[] = [];
  private nextTickAt = LONG_AGO;

  /** Decides for one slice of time. */
  run(): Slice {
    const { queue, clock, ledger } = this;
    const endsAt = addMs(clock.now(), SLICE_MS);
    this.beginSlice();
    let picks = 0;
    for (
      let now = clock.now();
      ledger.claims.window.isOpen(now) && (picks === 0 || now < endsAt);
      now = clock.now()
    ) {
      // 1. Pick the next unit.
      this.intake.flush();
      this.starving.followRoom();
      const attempt = queue.pick();
      if (!attempt) break;
      picks++;
      try {
        if (this.skip(attempt, now)) continue;
        // 2. Try it in a transaction. 3. If it does not fit, plan evictions or a reservation in the same one.
        const decision = this.try(attempt, endsAt);
        // 4. Commit, or park it with the changes that could help. A try that ran out of time goes on later.
        if (decision) this.commit(attempt, decision, now);
        else queue.suspend(attempt, msBetween(now, clock.now()));
      } catch (error) {
        this.fail(attempt, error, now);
      }
    }
    // 5. Return the effects.
    return { effects: this.effects.splice(0), picks, idleMs: this.idleMs() };
  }

  constructor(
    options: SchedulerOptions,
    private readonly clock: Clock,
  ) {
    const emit = (effect: Effect) => void this.effects.push(effect);
    this.ledger = new Ledger(options, clock, {
      clusterChanged: (change, node) => {
        // Budgets that may be broken only rank victims, so a change to one lets nobody in.
        if (change !== 'budget' || options.strictBudgets) this.queue.unschedulable.note(change, node);
        if (node && change !== 'pod-arrived') this.starving.noteFreed(node);
      },
      podObserved: (pending, { voided, fenced }) => {
        if (voided) this.duePods.voided(pending, fenced);
        // The rest of its gang may have waited for this claim to end.
        if (voided) this.intake.requeue(pending);
        this.duePods.observe(pending);
        this.intake.observe(pending);
      },
      podOutdated: (pending) => this.intake.requeue(pending),
      podRemoved: (pending) => {
        this.queue.remove(pending);
        this.duePods.forget(pending);
      },
    });
    const matcher = new Matcher(this.ledger.cluster, options.policy);
    this.duePods = new DuePods(clock, emit);
    this.queue = new SchedulingQueue(matcher, clock);
    this.intake = new Intake(this.ledger, this.duePods, this.queue);
    this.starving = new StarvingGangs(this.ledger, matcher, (gang) => this.intake.requeueGang(gang));
    this.planner = new Planner(this.ledger, matcher, this.starving);
    this.committer = new Committer(this.ledger, this.duePods, this.starving, emit);
  }

  /** Call it once, when the ledger has listed the cluster. */
  start(): void {
    this.ledger.directory.markListed();
    this.intake.resumeGangs();
  }

  markDue(pods: readonly DuePod[]): void {
    for (const pod of pods) this.intake.accept(pod);
  }

  private beginSlice(): void {
    const { ledger, queue, intake, clock } = this;
    if (clock.now() >= this.nextTickAt) {
      this.nextTickAt = addMs(clock.now(), TICK_MS);
      // A budget that was charged with an eviction that never came allows one more.
      if (ledger.evictions.expire()) queue.unschedulable.note('budget', undefined);
      ledger.offers.expire();
      for (const gang of this.committer.expire()) intake.requeueGang(gang);
      this.starving.tick();
      intake.tick();
      queue.tick();
    }
    ledger.cluster.now = clock.wallMs();
    intake.flush();
    queue.beginSlice();
  }

  /** Puts the unit back without a try, if a cheap test shows that it would be refused. */
  private skip(attempt: Attempt, startedAt: Instant): boolean {
    const { queue, planner, clock } = this;
    const { unit, changes, transaction } = attempt;
    if (transaction || changes === 'any') return false;
    if (changes) {
      if (changes.some((batch) => batch.mayHelp(unit, planner.matcher))) return false;
      queue.skip(attempt, curesOf(unit, planner.matcher), msBetween(startedAt, clock.now()));
      return true;
    }
    // While time is short, a new pod that does not fit has its victims and its reason sought among the retries.
    if (unit.kind === 'gang' || queue.isStrict || planner.matcher.choose(unit.pod)) return false;
    queue.defer(attempt);
    return true;
  }

  /** Nothing if the try has been paused. */
  private try(attempt: Attempt, endsAt: Instant): Decision | undefined {
    const { planner, clock } = this;
    const { unit } = attempt;
    if (unit.kind === 'gang' && this.duePods.isAnyHeld(podsOf(unit))) return POSTPONE;
    // Members beyond its size are still due, and must not have a refused start repeated without a pause.
    if (unit.kind === 'gang' && this.duePods.isBackingOff(podsOf(unit))) return waitForStart(unit);
    if (attempt.unconfirmed) return planner.confirm(unit, attempt.unconfirmed) ?? POSTPONE;
    const transaction = (attempt.transaction ??= new Transaction(
      this.ledger.cluster.log,
      planner.plan(unit),
    ));
    const decision = transaction.run(clock, endsAt, MIN_TRY_MS);
    if (!transaction.wasPaused) return decision;
    // Confirming cannot be paused, so it does not start in a slice that has already run out.
    attempt.unconfirmed = decision;
    return undefined;
  }

  private commit(attempt: Attempt, decision: Decision, startedAt: Instant): void {
    const { queue, committer } = this;
    const { unit } = attempt;
    if (decision.kind === 'wait') return this.park(attempt, decision, startedAt);
    if (queue.giveWay(attempt, decision)) return;
    if (decision.kind === 'place' && committer.claim(unit, decision.placements, startedAt)) {
      queue.finish(attempt);
      // A gang's members beyond its size stay due.
      return unit.kind === 'pod' ? queue.remove(unit) : this.intake.requeueGang(unit);
    }
    const evicting =
      decision.kind === 'preempt' && committer.preempt(unit, decision.placements, decision.victims);
    // A pod that has gained a reservation no longer shares the fate of its class.
    const own = queue.separate(attempt);
    if (evicting)
      this.park(own, this.planner.waitForVictims(unit.kind === 'pod' ? unit.pod : unit), startedAt);
    else queue.postpone(own);
  }

  private park(attempt: Attempt, wait: Wait, startedAt: Instant): void {
    const needsRoom = wait.on === 'room' || wait.on === 'victims';
    const curedBy = needsRoom ? curesOf(attempt.unit, this.planner.matcher) : NO_CURE;
    let reason: string | undefined;
    const worded = { ...wait, reason: () => (reason ??= wait.reason()) };
    this.queue.park(attempt, curedBy, startedAt, (unit) => this.committer.refuse(unit, worded, startedAt));
  }

  /** One unit that the filters cannot handle must harm no other. Its trials have been rolled back. */
  private fail(attempt: Attempt, error: unknown, startedAt: Instant): void {
    this.effects.push({ kind: 'error', uid: podsOf(attempt.unit)[0]?.uid, error });
    const reason = 'Tender failed to judge this pod. The log of its offers service has the error.';
    this.park(attempt, waitOn('error', reason), startedAt);
  }

  private idleMs(): number {
    const { queue, ledger, clock } = this;
    const now = clock.now();
    const isOpen = ledger.claims.window.isOpen(now);
    if (isOpen && queue.hasWork) return 0;
    const untilTick = Math.max(msBetween(now, this.nextTickAt), 0);
    return isOpen && queue.unschedulable.needsReview ? Math.min(untilTick, REVIEW_POLL_MS) : untilTick;
  }
}
