import { mayDisplace, type Placed } from '@tender/placement';
import { msBetween, type Instant } from '@tender/time';
import type { Deadline } from './claims/claims.js';
import type { Wait } from './decision.js';
import type { Emit } from './effects.js';
import { backoffReason, gangBackoffMs, startTimeoutMs, timeoutReason } from './gangs/gang-times.js';
import type { Gang } from './gangs/gang.js';
import type { Ledger } from './ledger/ledger.js';
import type { DuePods } from './order/due-pods.js';
import { podsOf, type Unit } from './order/unit.js';
import type { StarvingGangs } from './reservations/starving-gangs.js';

/** Enters decisions in the ledger, and emits their effects. */
export class Committer {
  constructor(
    private readonly ledger: Ledger,
    private readonly duePods: DuePods,
    private readonly starving: StarvingGangs,
    private readonly emit: Emit,
  ) {}

  /** False if the room is only reserved so far, because a condition on its way would void one of a gang's claims. */
  claim(unit: Unit, placements: readonly Placed[], startedAt: Instant): boolean {
    const { ledger, duePods } = this;
    let deadline: Deadline | undefined;
    if (unit.kind === 'gang') {
      // If a claim is voided, the reservation beneath it keeps the room.
      ledger.reservations.reserve({ owner: unit, purpose: 'gang-start' }, placements);
      unit.handle({ kind: 'reserved' });
      if (duePods.hold(podsOf(unit))) return false;
      deadline = this.startGang(unit, placements);
    }
    const claims = ledger.claims.make(placements, deadline);
    for (const { pod, node } of claims) {
      const pending = ledger.pending.get(pod.uid);
      if (!pending) continue;
      duePods.claimed(pending);
      this.emit({ kind: 'match', uid: pod.uid, trace: duePods.traceOf(pending), startedAt, node });
    }
    this.emit({ kind: 'bind', claims, gang: unit.kind === 'gang' ? unit.name : undefined });
    return true;
  }

  /** False if some victim is only claimed. It is fenced with its gang, not deleted, and the unit then plans again. */
  preempt(unit: Unit, placements: readonly Placed[], victims: readonly Placed[]): boolean {
    const { ledger } = this;
    // Whoever was nominated to a node after the pod has left room for it.
    for (const { pod, node } of placements.filter(({ pod, node }) => !node.nominees.has(pod.uid)))
      for (const nominee of node.nominees.values())
        if (mayDisplace(pod, nominee) && !ledger.claims.open.has(nominee.uid))
          ledger.cancelReservation(nominee.uid);
    ledger.reservations.reserve({ owner: unit, purpose: 'preemption' }, placements);
    if (unit.kind === 'gang') unit.handle({ kind: 'reserved' });

    const claimed = victims.flatMap(({ pod }) => ledger.pending.get(pod.uid) ?? []);
    for (const victim of new Set(claimed.map((pending) => ledger.gangs.unitOf(pending))))
      for (const { uid } of podsOf(victim))
        ledger.claims.revoke(uid, 'The room that it had went to a pod of higher priority.');
    const preemptor = ledger.pending.get(placements[0]?.pod.uid ?? '');
    if (claimed.length > 0 || !preemptor) return false;
    const evictions = ledger.evictions.order(victims).map(({ pod: { uid, namespace, name }, node }) => ({
      victim: { uid, namespace, name },
      node: node.info.name,
      preemptorUid: preemptor.uid,
      trace: this.duePods.traceOf(preemptor),
    }));
    this.emit({ kind: 'evict', evictions });
    return true;
  }

  /** A refused unit keeps room only if its victims are leaving, or it is a gang that is starting or starving. */
  refuse(unit: Unit, wait: Wait, startedAt: Instant): void {
    const { ledger, starving } = this;
    let keepsRoom = wait.on === 'victims' || wait.on === 'start';
    if (unit.kind === 'gang' && !keepsRoom) {
      const holdsRoom = unit.bound.size > 0 || unit.pending.keys().some((uid) => ledger.claims.open.has(uid));
      const { kind } = unit.handle({ kind: 'refused', forRoom: wait.on === 'room', holdsRoom });
      if (wait.forecast) starving.recordForecast(unit, wait.forecast.placements);
      keepsRoom = kind === 'starting' || unit === starving.holder;
    }
    if (!keepsRoom) ledger.reservations.release(unit);
    for (const pending of podsOf(unit)) {
      // Autoscalers add no node for a nominated pod, so only preemption shows its nomination.
      const nominatedNode =
        wait.on === 'victims' ? ledger.cluster.nominationOf(pending.uid)?.node.info.name : undefined;
      const subject = `${wait.on} ${nominatedNode} ${keepsRoom}`;
      this.duePods.waits(pending, wait, { subject, nominatedNode, startedAt });
    }
  }

  /** Fences overdue claims, and returns the gangs whose start or backoff has run out. */
  expire(): Gang[] {
    const { gangs, claims, reservations, clock, options } = this.ledger;
    const tick = { kind: 'tick', now: clock.now(), backoffMs: gangBackoffMs(options) } as const;
    const changed = [...gangs.all.values()].filter((gang) => gang.state !== gang.handle(tick));
    for (const gang of changed) {
      const { state } = gang;
      if (state.kind !== 'backoff') continue;
      for (const uid of gang.pending.keys()) claims.revoke(uid, backoffReason(gang, state.tookMs, options));
      reservations.release(gang);
    }
    for (const fence of claims.takeOverdue()) this.emit({ kind: 'fence', ...fence });
    return changed;
  }

  private startGang(gang: Gang, placements: readonly Placed[]): Deadline | undefined {
    const { clock, options } = this.ledger;
    const state = gang.handle({
      kind: 'claimed',
      now: clock.now(),
      timeoutMs: startTimeoutMs(placements, options),
    });
    if (state.kind !== 'starting') return undefined;
    return { at: state.deadline, reason: timeoutReason(gang, msBetween(state.since, state.deadline)) };
  }
}
