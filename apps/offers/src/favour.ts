import {
  forecastGang,
  sharedTopologyOf,
  type GangPlacer,
  type Matcher,
  type NodeState,
  type PodInfo,
} from '@tender/placement';
import type { Gang } from './gang.js';
import type { Gangs } from './gangs.js';
import { keepOnly } from './kept-room.js';

const FORECAST_INTERVAL_MS = 5000;
const HOPELESS_INTERVAL_MS = 30_000;
/** Room that is kept behind pods that never end by themselves, with nothing leaving, is given back for as long. */
const STALL_MS = 1_800_000;

interface Forecast {
  readonly fits: boolean;
  readonly revision: number;
  readonly stamp?: string;
  readonly validUntil: number;
}

/** Keeps room, as it frees, for the oldest gang that has waited too long and could ever fit. */
export class Favour {
  private readonly forecasts = new WeakMap<Gang, Forecast>();
  private readonly freed = new Set<NodeState>();
  private progressAt = 0;

  /** `wake` has the gang's members asked about again. */
  constructor(
    private readonly matcher: Matcher,
    private readonly placer: GangPlacer,
    private readonly gangs: Gangs,
    private readonly gangWait: number,
    private readonly wake: (gang: Gang) => void,
  ) {}

  noteFreed(node: NodeState): void {
    if (this.gangs.favoured) this.freed.add(node);
  }

  /** Moves members that still wait for their node to room that has freed elsewhere. Call it before any match. */
  followRoom(now: number): void {
    if (this.freed.size === 0) return;
    const nodes = [...this.freed];
    this.freed.clear();
    const { cluster } = this.matcher;
    const members = this.gangs.favoured?.lacksRoom ? this.gangs.favoured.members : [];
    const isKept = ({ nominees }: NodeState) => members.some(({ uid }) => nominees.has(uid));
    if (nodes.some(isKept)) this.progressAt = now;
    // Moving one member of a gang that must stay together would split it. The next forecast moves them all.
    if (sharedTopologyOf(members) !== undefined) return;
    const open = new Map<PodInfo['requirements'], NodeState[]>();
    for (const member of members) {
      const kept = cluster.nominationOf(member.uid)?.node;
      const candidates = open.get(member.requirements) ?? nodes;
      if (!kept || candidates.length === 0 || this.fits(member, kept)) continue;
      const index = candidates.findIndex((node) => this.fits(member, node));
      const node = candidates[index];
      open.set(member.requirements, node ? candidates.slice(index) : []);
      if (!node) continue;
      cluster.nominate(member, node.info.name);
      this.progressAt = now;
    }
  }

  tick(now: number): void {
    this.followRoom(now);
    const before = this.gangs.favoured;
    if (before && now - this.progressAt > STALL_MS && this.waitsOnServices(before)) {
      this.forecasts.set(before, { fits: false, revision: before.revision, validUntil: now + STALL_MS });
    }
    const favoured = this.choose(now);
    if (before === favoured) return;
    this.gangs.favoured = favoured;
    this.progressAt = now;
    if (before?.lacksRoom) keepOnly(this.matcher.cluster, before, []);
    for (const gang of [before, favoured]) if (gang) this.wake(gang);
  }

  /** A forecast is slow on a large cluster, so a tick makes one at most. */
  private choose(now: number): Gang | undefined {
    const starving = [...this.gangs.all.values()]
      .filter((gang) => gang.lacksRoom && !gang.start && gang.standing.kind === 'short')
      .map((gang) => ({ gang, since: gang.waitingSince }))
      .filter(({ since }) => now - since >= this.gangWait)
      .sort((a, b) => a.since - b.since);
    let mayForecast = true;
    for (const { gang } of starving) {
      const last = this.forecasts.get(gang);
      const current =
        last?.revision === gang.revision &&
        (now < last.validUntil || last.stamp === this.matcher.cluster.stamp);
      if (current && !last.fits) continue;
      if (gang === this.gangs.favoured && (current || !mayForecast)) return gang;
      if (!mayForecast) continue;
      mayForecast = false;
      if (this.keepRoomFor(gang, now)) return gang;
    }
    return undefined;
  }

  private keepRoomFor(gang: Gang, now: number): boolean {
    const { cluster } = this.matcher;
    const { standing, revision, members } = gang;
    if (standing.kind !== 'short') return false;
    // An older gang takes over the room that is kept for a younger one.
    const rivals = this.gangs.favoured === gang ? [] : (this.gangs.favoured?.members ?? []);
    const placements = this.matcher.withoutNominations(rivals, () =>
      forecastGang({ members, needed: standing.needed }, this.placer, this.matcher),
    );
    if (placements) keepOnly(cluster, gang, placements);
    const validUntil = now + (placements ? FORECAST_INTERVAL_MS : HOPELESS_INTERVAL_MS);
    this.forecasts.set(gang, { fits: !!placements, revision, stamp: cluster.stamp, validUntil });
    return !!placements;
  }

  private waitsOnServices({ members }: Gang): boolean {
    return members.some((member) => {
      const node = this.matcher.cluster.nominationOf(member.uid)?.node;
      return node && !this.fits(member, node) && node.pods.values().every(({ life }) => life !== 'task');
    });
  }

  private fits(member: PodInfo, node: NodeState): boolean {
    return this.matcher.withoutNominations([member], () => !this.matcher.filtersFor(member).refuse(node));
  }
}
