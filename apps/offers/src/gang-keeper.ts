import type { Cluster, Placed } from '@tender/placement';
import type { Claims } from './claims.js';
import type { Gang } from './gang.js';
import type { Gangs } from './gangs.js';
import { keepOnly } from './kept-room.js';

export interface GangTimes {
  readonly gangWait: number;
  readonly gangTimeout: number;
  readonly volumeTimeout: number;
}

const MAX_REST_MS = 30_000;

const tooSlow = ({ name }: Gang, tookMs: number) =>
  `Gang ${name} was not bound within ${Math.round(tookMs / 1000)} s of getting room.`;

/** Keeps a gang's room, in the form of nominations, from its first claims until it is bound or runs out of time. */
export class GangKeeper {
  /** `wake` has the gang's members asked about again. */
  constructor(
    private readonly cluster: Cluster,
    private readonly gangs: Gangs,
    private readonly claims: Claims,
    private readonly times: GangTimes,
    private readonly wake: (gang: Gang) => void,
  ) {}

  /** Its members have just been claimed. If a claim is voided, the nomination beneath it keeps the room. */
  started(gang: Gang, placements: readonly Placed[], now: number): void {
    const { gangTimeout, volumeTimeout } = this.times;
    const allowed = gangTimeout + (placements.some(({ volumes }) => volumes) ? volumeTimeout : 0);
    gang.start ??= { at: now, deadline: now + allowed };
    gang.lacksRoom = false;
    keepOnly(this.cluster, gang, placements);
    const { at, deadline } = gang.start;
    // Each member waits for all the others, so the time that one pod may take is no measure.
    for (const { claim, pod } of gang.pending) {
      if (claim?.volumes.length === 0)
        Object.assign(claim, { deadline, lapse: tooSlow(gang, deadline - at) });
      if (allowed > gangTimeout) this.claims.window.closed(pod.uid, false, now);
    }
  }

  /** It cannot be placed now. It keeps room only if it is partly bound, or favoured. */
  refused(gang: Gang, lacksRoom: boolean): void {
    gang.lacksRoom = lacksRoom;
    const starting = gang.start && (gang.bound.size > 0 || gang.pending.values().some(({ claim }) => claim));
    if (starting || (lacksRoom && gang === this.gangs.favoured)) return;
    gang.start = undefined;
    keepOnly(this.cluster, gang, []);
  }

  tick(now: number): void {
    for (const gang of this.gangs.all.values()) {
      if (gang.start && (gang.pending.size === 0 || gang.standing.kind === 'running')) gang.start = undefined;
      if (gang.start && now >= gang.start.deadline) this.giveUp(gang, now - gang.start.at, now);
      if (gang.rest && now > gang.rest.until) {
        gang.rest = undefined;
        this.wake(gang);
      }
    }
  }

  private giveUp(gang: Gang, tookMs: number, now: number): void {
    gang.start = undefined;
    const restMs = Math.min(this.times.gangTimeout, MAX_REST_MS);
    const reason = `${tooSlow(gang, tookMs)} It gave the room back, and rests for ${restMs / 1000} s.`;
    gang.rest = { until: now + restMs, reason };
    for (const pending of gang.pending) this.claims.lapse(pending, reason);
    keepOnly(this.cluster, gang, []);
    this.wake(gang);
  }
}
