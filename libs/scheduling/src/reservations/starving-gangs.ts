import {
  sharedTopologyOf,
  type Matcher,
  type NodeState,
  type Placed,
  type PodInfo,
  type PodRequirements,
} from '@tender/placement';
import { addMs, LONG_AGO, msBetween, type Instant } from '@tender/time';
import type { Gang } from '../gangs/gang.js';
import type { Ledger } from '../ledger/ledger.js';

const FORECAST_INTERVAL_MS = 5000;
const HOPELESS_INTERVAL_MS = 30_000;
/** Room that is reserved behind pods that never end by themselves, with nothing leaving, is given back for as long. */
const STALL_MS = 1_800_000;
/** Bounds the time of one `followRoom`. The next forecast moves the members that it did not reach. */
const MAX_FIT_CHECKS = 10_000;

interface Forecast {
  readonly fits: boolean;
  readonly revision: number;
  readonly stamp?: number;
  readonly validUntil: Instant;
}

/**
 * Reserves room, as it frees, for the oldest gang that has waited too long and could ever fit. Only one gang holds
 * such a reservation, since two could each keep what the other needs.
 */
export class StarvingGangs {
  private current?: Gang;
  private candidate?: Gang;
  private readonly forecasts = new WeakMap<Gang, Forecast>();
  private readonly freed = new Set<NodeState>();
  private progressAt = LONG_AGO;

  /** `retry` has the gang tried again. */
  constructor(
    private readonly ledger: Ledger,
    private readonly matcher: Matcher,
    private readonly retry: (gang: Gang) => void,
  ) {}

  get holder(): Gang | undefined {
    return this.current?.state.kind === 'unschedulable' ? this.current : undefined;
  }

  /** Whether the gang's next refusal should say where it will fit once enough pods have ended. */
  wantsForecast(gang: Gang): boolean {
    return gang === this.candidate;
  }

  /** Without placements, the gang could never fit. */
  recordForecast(gang: Gang, placements: readonly Placed[] | undefined): void {
    const { reservations, cluster, clock } = this.ledger;
    if (placements) {
      this.handOver(gang);
      reservations.reserve({ owner: gang, purpose: 'starvation' }, placements);
    } else if (gang === this.current) this.handOver(undefined);
    const validUntil = addMs(clock.now(), placements ? FORECAST_INTERVAL_MS : HOPELESS_INTERVAL_MS);
    this.forecasts.set(gang, {
      fits: !!placements,
      revision: gang.revision,
      stamp: cluster.stamp,
      validUntil,
    });
    this.candidate = undefined;
  }

  noteFreed(node: NodeState): void {
    if (this.current) this.freed.add(node);
  }

  /** Moves members that still wait for their node to room that has freed elsewhere. Call it before any try. */
  followRoom(): void {
    if (this.freed.size === 0) return;
    const nodes = [...this.freed];
    const { cluster, reservations, clock } = this.ledger;
    const members = this.holder?.pendingPods ?? [];
    const reservedNodes = new Set(members.map(({ uid }) => cluster.nominationOf(uid)?.node));
    if (nodes.some((node) => reservedNodes.has(node))) this.progressAt = clock.now();
    this.freed.clear();
    // Moving one member of a gang that must stay together would split it. The next forecast moves them all.
    if (sharedTopologyOf(members) !== undefined) return;
    const open = new Map<PodRequirements, NodeState[]>();
    let checks = 0;
    const fits = (member: PodInfo, node: NodeState) => ++checks < MAX_FIT_CHECKS && this.fits(member, node);
    for (const member of members) {
      const reserved = cluster.nominationOf(member.uid)?.node;
      const candidates = open.get(member.requirements) ?? nodes;
      if (checks >= MAX_FIT_CHECKS) return;
      if (!reserved || candidates.length === 0 || fits(member, reserved)) continue;
      const index = candidates.findIndex((node) => fits(member, node));
      open.set(member.requirements, index < 0 ? [] : candidates.slice(index));
      if (index < 0) continue;
      reservations.refresh(member, candidates[index]);
      this.progressAt = clock.now();
    }
  }

  tick(): void {
    const now = this.ledger.clock.now();
    const { holder } = this;
    if (holder && msBetween(this.progressAt, now) > STALL_MS && this.waitsOnServices(holder))
      this.forecasts.set(holder, {
        fits: false,
        revision: holder.revision,
        validUntil: addMs(now, STALL_MS),
      });
    if (!holder || this.forecastOf(holder, now)?.fits === false) this.handOver(undefined);
    const oldest = this.starving().find((gang) => this.forecastOf(gang, now)?.fits !== false);
    const next = oldest && (oldest !== this.current || !this.forecastOf(oldest, now)) ? oldest : undefined;
    if (next && next !== this.candidate) this.retry(next);
    this.candidate = next;
  }

  /** Oldest first. */
  private starving(): Gang[] {
    const { gangs, clock, options } = this.ledger;
    return [...gangs.all.values()]
      .filter((gang) => gang.state.kind === 'unschedulable')
      .map((gang) => ({ gang, since: waitingSince(gang) }))
      .filter(({ since }) => clock.wallMs() - since >= options.gangWait)
      .sort((a, b) => a.since - b.since)
      .map(({ gang }) => gang);
  }

  /** The last forecast, if it still holds. */
  private forecastOf(gang: Gang, now: Instant): Forecast | undefined {
    const last = this.forecasts.get(gang);
    if (last?.revision !== gang.revision) return undefined;
    return now < last.validUntil || last.stamp === this.ledger.cluster.stamp ? last : undefined;
  }

  private handOver(next: Gang | undefined): void {
    const before = this.current;
    if (before === next) return;
    this.current = next;
    this.progressAt = this.ledger.clock.now();
    if (!before) return;
    this.ledger.reservations.release(before, 'starvation');
    this.retry(before);
  }

  private waitsOnServices({ pendingPods }: Gang): boolean {
    return pendingPods.some((member) => {
      const node = this.ledger.cluster.nominationOf(member.uid)?.node;
      return node && !this.fits(member, node) && node.pods.values().every(({ life }) => life !== 'task');
    });
  }

  private fits(member: PodInfo, node: NodeState): boolean {
    return this.matcher.withoutNominations([member], () => !this.matcher.filtersFor(member).refuse(node));
  }
}

/** Creation times are cut to whole seconds, so this is the latest that the gang can have begun to wait. */
const waitingSince = ({ pending }: Gang) =>
  pending.values().reduce((earliest, { queueKey }) => Math.min(earliest, queueKey.createdAt + 999), Infinity);
