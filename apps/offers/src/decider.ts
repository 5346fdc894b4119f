import { MAX_REASON_LENGTH, type Claim, type Eviction, type Verdict } from '@tender/contracts';
import type { Placed } from '@tender/placement';
import type { Choice, Wait } from './chooser.js';
import { keepOnly } from './kept-room.js';
import type { Ledger } from './ledger.js';
import type { PendingPod } from './pending-pod.js';

/** A verdict, and what must be done about it. */
export interface Decision {
  readonly verdict: Verdict;
  /** Claims that were made just now. Those of a `gang` must travel together. */
  readonly claims?: readonly Claim[];
  readonly gang?: string;
  readonly evictions?: readonly Eviction[];
  /** The pod waits, and not for the reason that it was given before. */
  readonly newReason?: boolean;
}

/** Enters the chooser's choices in the ledger, as claims, nominations and waits. It does no I/O. */
export class Decider {
  constructor(private readonly ledger: Ledger) {}

  /** Decides on one pod, or on its gang, seeing every claim made before. */
  match({ uid, trace }: { uid: string; trace?: string }, now: number): Decision {
    const pending = this.ledger.pending.get(uid);
    if (!pending) return { verdict: { kind: 'unknown' } };
    pending.trace = trace ?? pending.trace;
    if (pending.claim) return { verdict: { kind: 'claimed' } };
    if (this.ledger.claims.window.room(now) <= 0) return { verdict: { kind: 'deferred' } };
    this.ledger.favour.followRoom(now);
    return this.carryOut(pending, this.ledger.chooser.choose(pending, now), now);
  }

  /** For recovery: gangs that a predecessor left partly bound go before anyone else. */
  resumeGangs(now: number): Decision[] {
    return [...this.ledger.gangs.all.values()].flatMap((gang) => {
      const [first] = gang.pending;
      if (!first || gang.bound.size === 0 || gang.standing.kind !== 'short') return [];
      return this.carryOut(first, this.ledger.chooser.choose(first, now), now);
    });
  }

  private carryOut(pending: PendingPod, choice: Choice, now: number): Decision {
    switch (choice.kind) {
      case 'later':
        this.ledger.waiting.remove(pending);
        return { verdict: { kind: 'unknown' } };
      case 'wait':
        return this.wait(pending, choice);
      case 'place': {
        const claims = this.claim(choice, now);
        // A member beyond the gang's size follows when the others are bound.
        return { verdict: { kind: pending.claim ? 'claimed' : 'unknown' }, claims, gang: choice.gang?.name };
      }
      case 'preempt': {
        this.nominate(choice);
        if (this.withdrawClaims(choice.victims)) return this.carryOut(pending, { kind: 'later' }, now);
        const evictions = this.ledger.evictions
          .order(choice.victims, now)
          .map(({ pod: { uid, namespace, name }, node }) => ({
            victim: { uid, namespace, name },
            node: node.info.name,
            preemptorUid: pending.pod.uid,
            trace: pending.trace,
          }));
        const next = this.ledger.chooser.choose(pending, now);
        return { ...this.carryOut(pending, next.kind === 'wait' ? next : { kind: 'later' }, now), evictions };
      }
    }
  }

  /** A victim that is not bound yet is fenced, with its gang, and not deleted. The preemptor then chooses again. */
  private withdrawClaims(victims: readonly Placed[]): boolean {
    const claimed = victims.flatMap((victim) => this.ledger.pending.get(victim.pod.uid) ?? []);
    for (const victim of claimed) {
      for (const member of this.ledger.chooser.gangHolding(victim)?.pending ?? [victim]) {
        this.ledger.claims.lapse(member, 'The room that it had went to a pod of higher priority.');
      }
    }
    return claimed.length > 0;
  }

  private claim({ placements, gang }: Choice & { placements: readonly Placed[] }, now: number): Claim[] {
    const claims = placements.flatMap((placed) => {
      const pending = this.ledger.pending.get(placed.pod.uid);
      if (!pending) return [];
      const claim = this.ledger.claims.make(pending, placed, now);
      // The queue must drop any condition that it has yet to write: that would void the claim.
      if (gang && this.ledger.waiting.has(pending)) this.ledger.wakes.askAgain(pending.pod.uid);
      this.ledger.waiting.remove(pending);
      return claim;
    });
    if (gang) this.ledger.keeper.started(gang, placements, now);
    return claims;
  }

  private nominate({ placements, gang }: Choice & { placements: readonly Placed[] }): void {
    for (const { pod, node } of placements) {
      for (const { uid, requirements } of node.nominees.values()) {
        if (requirements.priority >= pod.requirements.priority || this.ledger.cluster.placementOf(uid))
          continue;
        this.ledger.cluster.unnominate(uid);
        this.ledger.wakes.askAgain(uid);
      }
      this.ledger.cluster.nominate(pod, node.info.name);
    }
    if (!gang) return;
    gang.lacksRoom = false;
    keepOnly(this.ledger.cluster, gang, placements);
    this.ledger.wakes.gang(gang);
  }

  private wait(pending: PendingPod, { reason, on, gang, brief }: Wait & Choice): Decision {
    const { uid } = pending.pod;
    const favoured = on === 'room' && gang && gang === this.ledger.gangs.favoured;
    const fresh = `${reason()}${favoured ? ' Room is kept for this gang as it frees.' : ''}`;
    const message = ((brief ? pending.reason : undefined) ?? fresh).slice(0, MAX_REASON_LENGTH);
    if (on !== 'victims') {
      if (gang) this.ledger.keeper.refused(gang, on === 'room');
      else this.ledger.cluster.unnominate(uid);
    }
    const newReason = pending.reason !== message;
    pending.reason = message;
    this.ledger.waiting.add(pending);
    // Autoscalers add no node for a nominated pod, so only preemption shows its nomination.
    const nominatedNode =
      on === 'victims' ? this.ledger.cluster.nominationOf(uid)?.node.info.name : undefined;
    return { verdict: { kind: 'waits', message, nominatedNode }, newReason };
  }
}
