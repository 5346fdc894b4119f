import { forecastGang, type GangPlacer, type Matcher, type Placed } from '@tender/placement';
import type { Claims } from './claims.js';
import type { Gang } from './gang.js';
import type { Gangs } from './gangs.js';

export interface GangTimes {
  readonly gangWait: number;
  readonly gangTimeout: number;
  readonly volumeTimeout: number;
}

const MAX_REST_MS = 30_000;
const FORECAST_INTERVAL_MS = 5000;

const tooSlow = ({ name }: Gang, tookMs: number) =>
  `Gang ${name} was not bound within ${Math.round(tookMs / 1000)} s of getting room.`;

/** Keeps room for gangs, in the form of nominations: while one starts, and for the oldest that starves. */
export class GangKeeper {
  /** The one gang for which room is kept as it frees. Two could each keep what the other needs. */
  favoured?: Gang;
  private readonly forecasts = new WeakMap<
    Gang,
    { at: number; revision: number; stamp: string; fits: boolean }
  >();

  /** `wake` has the gang's members asked about again. */
  constructor(
    private readonly matcher: Matcher,
    private readonly placer: GangPlacer,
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
    this.keepOnly(gang, placements);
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
    if (starting || (lacksRoom && gang === this.favoured)) return;
    gang.start = undefined;
    this.keepOnly(gang, []);
  }

  /** Nominates these members, and no others. */
  keepOnly(gang: Gang, placements: readonly Placed[]): void {
    const { cluster } = this.matcher;
    const kept = new Set(placements.map(({ pod }) => pod.uid));
    for (const { pod } of gang.pending) if (!kept.has(pod.uid)) cluster.unnominate(pod.uid);
    for (const { pod, node } of placements) cluster.nominate(pod, node.info.name);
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
    this.favourOldest(now);
  }

  private giveUp(gang: Gang, tookMs: number, now: number): void {
    gang.start = undefined;
    const restMs = Math.min(this.times.gangTimeout, MAX_REST_MS);
    const reason = `${tooSlow(gang, tookMs)} It gave the room back, and rests for ${restMs / 1000} s.`;
    gang.rest = { until: now + restMs, reason };
    for (const pending of gang.pending) this.claims.lapse(pending, reason);
    this.keepOnly(gang, []);
    this.wake(gang);
  }

  private favourOldest(now: number): void {
    const starving = [...this.gangs.all.values()]
      .filter((gang) => gang.lacksRoom && !gang.start && gang.standing.kind === 'short')
      .map((gang) => ({ gang, since: gang.waitingSince }))
      .filter(({ since }) => now - since >= this.times.gangWait)
      .sort((a, b) => a.since - b.since);
    const before = this.favoured;
    this.favoured = starving.find(({ gang }) => this.keepRoomFor(gang, now))?.gang;
    if (before === this.favoured) return;
    if (before?.lacksRoom) this.keepOnly(before, []);
    for (const gang of [before, this.favoured]) if (gang) this.wake(gang);
  }

  /** False if the gang could never fit. The nominations follow the room as it frees, every few seconds. */
  private keepRoomFor(gang: Gang, now: number): boolean {
    const { cluster } = this.matcher;
    const { standing, revision } = gang;
    const last = this.forecasts.get(gang);
    const recent =
      last?.revision === revision && (last.stamp === cluster.stamp || now - last.at < FORECAST_INTERVAL_MS);
    if (recent && (!last.fits || gang === this.favoured)) return last.fits;
    if (standing.kind !== 'short') return false;
    // An older gang takes over the room that is kept for a younger one.
    const rivals = this.favoured && this.favoured !== gang ? this.favoured.members : [];
    const request = { members: gang.members, needed: standing.needed };
    const placements = this.matcher.withoutRoomKeptFor(rivals, () =>
      forecastGang(request, this.placer, this.matcher),
    );
    if (placements) this.keepOnly(gang, placements);
    this.forecasts.set(gang, { at: now, revision, stamp: cluster.stamp, fits: !!placements });
    return !!placements;
  }
}
