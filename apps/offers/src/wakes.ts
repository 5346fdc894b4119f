import type { Wake } from '@tender/contracts';
import type { Gang } from './gang.js';
import type { Gangs } from './gangs.js';
import type { WaitingRoom } from './waiting-room.js';

/** Collects the pods that the queue should ask about again. */
export class Wakes {
  private readonly pods = { 'could-fit': new Set<string>(), voided: new Set<string>() };
  /** The standing that each gang's waiting members were last woken for. */
  private readonly announced = new WeakMap<Gang, string>();

  constructor(
    private readonly waiting: WaitingRoom,
    private readonly gangs: Gangs,
  ) {}

  askAgain(uid: string): void {
    this.pods['could-fit'].add(uid);
  }

  voided(uid: string): void {
    this.pods.voided.add(uid);
  }

  gang(gang: Gang): void {
    for (const pending of gang.pending) if (this.waiting.has(pending)) this.askAgain(pending.pod.uid);
  }

  /** What the queue must be told since the last call. A review finds the pods that changes have helped. */
  take({ review }: { review: boolean }, now: number): Wake[] {
    this.reviewGangs();
    if (review && this.waiting.needsReview) for (const uid of this.waiting.review(now)) this.askAgain(uid);
    // A void comes last, because it may set a backoff that the other wake would end.
    return (['could-fit', 'voided'] as const).flatMap((cause) => {
      const uids = [...this.pods[cause]];
      this.pods[cause].clear();
      return uids.length > 0 ? { cause, uids } : [];
    });
  }

  private reviewGangs(): void {
    for (const gang of this.gangs.changed) {
      const standing = gang.pending.size > 0 ? JSON.stringify(gang.standing) : '';
      if (this.announced.get(gang) !== standing) this.gang(gang);
      this.announced.set(gang, standing);
    }
    this.gangs.changed.clear();
  }
}
