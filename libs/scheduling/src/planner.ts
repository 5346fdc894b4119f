import {
  forecastGang,
  GangPlacer,
  GangPreemptor,
  Preemptor,
  trimVictims,
  type GangPreemption,
  type GangRequest,
  type Matcher,
  type Placed,
  type PodInfo,
  type PreemptionSearch,
  type Steps,
} from '@tender/placement';
import { msBetween, type Instant } from '@tender/time';
import { POSTPONE, waitForStart, waitOn, type Decision, type Wait } from './decision.js';
import { backoffReason } from './gangs/gang-times.js';
import type { Gang } from './gangs/gang.js';
import type { Ledger } from './ledger/ledger.js';
import { podsOf, type Unit } from './order/unit.js';
import type { StarvingGangs } from './reservations/starving-gangs.js';

/** How long a gang that is growing or starting is given before its members are told that they wait. */
const GANG_GRACE_MS = 500;

/** Works out what should happen to a unit. All that it changes is on trial. */
export class Planner {
  private readonly preemptor: Preemptor;
  readonly gangPlacer: GangPlacer;
  private readonly gangPreemptor: GangPreemptor;

  constructor(
    private readonly ledger: Ledger,
    readonly matcher: Matcher,
    private readonly starving: StarvingGangs,
  ) {
    this.preemptor = new Preemptor(matcher);
    this.gangPlacer = new GangPlacer(matcher);
    this.gangPreemptor = new GangPreemptor(matcher, this.preemptor, this.gangPlacer);
  }

  /** Tries the unit, and plans evictions or a reservation if it does not fit. */
  *plan(unit: Unit): Steps<Decision> {
    const { cluster, clock, terminating } = this.ledger;
    cluster.now = clock.wallMs();
    const terminates = terminating.reasonFor(unit.kind === 'pod' ? unit.pod : unit);
    if (terminates) return waitOn('namespace', terminates);
    if (unit.kind === 'pod') return yield* this.planPod(unit.pod);
    const request = this.requestOf(unit);
    if ('kind' in request) return request;
    return yield* this.matcher.withoutNominationsInSteps(this.yieldingTo(unit), () =>
      this.planGang(unit, request),
    );
  }

  /** A plan that was paused, checked in one step against the cluster as it is now. Nothing if it no longer holds. */
  confirm(unit: Unit, decision: Decision): Decision | undefined {
    const planned =
      decision.kind === 'wait'
        ? decision.forecast?.placements
        : 'placements' in decision && decision.placements;
    if (!planned) return decision;
    const { cluster, terminating, claims } = this.ledger;
    const pods = new Map(podsOf(unit).map(({ uid, pod }) => [uid, pod]));
    // Status writes change the version, which the claim must carry.
    const current = planned.flatMap(({ pod: { uid }, node }) => {
      const pod = pods.get(uid);
      return pod && cluster.nodes.get(node.info.name) === node && !claims.open.has(uid) ? { pod, node } : [];
    });
    const request = unit.kind === 'gang' ? this.requestOf(unit) : { needed: 1 };
    if ('kind' in request || current.length < request.needed) return undefined;
    if (current.some(({ pod }) => terminating.reasonFor(pod))) return undefined;
    if (decision.kind === 'wait') return { ...decision, forecast: { placements: current } };

    const lifted = [...pods.values(), ...this.yieldingTo(unit)];
    // Room may also have freed, and then fewer pods or none need be evicted.
    const free = this.matcher.withoutNominations(lifted, () => this.placeAgain(current));
    if (free || decision.kind !== 'preempt') return free && { kind: 'place', placements: free };

    const victims = decision.victims.flatMap(({ pod, node }) => {
      const placed = cluster.placementOf(pod.uid);
      return placed?.node === node ? placed : [];
    });
    const whole = { placements: current, victims };
    const trimmed = this.matcher.withoutNominations(lifted, () => trimVictims(whole, this.matcher));
    return this.confirmEvictions(trimmed, lifted) ?? this.confirmEvictions(whole, lifted);
  }

  private confirmEvictions(plan: GangPreemption, lifted: readonly PodInfo[]): Decision | undefined {
    const { victims } = plan;
    const placements = this.matcher.withoutNominations(lifted, () => {
      for (const { pod } of victims) this.ledger.cluster.unplace(pod.uid);
      return this.placeAgain(plan.placements);
    });
    if (victims.length === 0) return placements && { kind: 'place', placements };
    // On other nodes, the pods might not need these victims.
    const stayed = placements?.every(({ node }, at) => node === plan.placements[at]?.node);
    return placements && stayed && !this.breaksStrictBudget(victims)
      ? { kind: 'preempt', placements, victims }
      : undefined;
  }

  private *planPod(pod: PodInfo): Steps<Decision> {
    const placed = this.matcher.choose(pod);
    if (placed) return { kind: 'place', placements: [placed] };
    if (this.awaitsVictims(pod)) return this.waitForVictims(pod);
    const summary = () => this.matcher.summarize(pod);
    if (!this.preemptor.mayHelp(pod)) return { kind: 'wait', on: 'room', reason: summary };
    const found = yield* this.preemptor.search(pod, this.victimRules());
    if (found) {
      const { node, pods } = found;
      return {
        kind: 'preempt',
        placements: [{ pod, node }],
        victims: pods.map((victim) => ({ pod: victim, node })),
      };
    }
    const allowed = this.ledger.evictions.strict ? ' that the disruption budgets allow' : '';
    return { kind: 'wait', on: 'room', reason: () => `${summary()} No eviction${allowed} would help.` };
  }

  private *planGang(gang: Gang, request: GangRequest): Steps<Decision> {
    const { matcher, gangPlacer, starving } = this;
    const attempt = yield* gangPlacer.place(request);
    if (attempt.placements.length >= request.needed) return { kind: 'place', placements: attempt.placements };
    if (request.members.some((member) => this.awaitsVictims(member))) return this.waitForVictims(gang);
    const preemption = yield* this.gangPreemptor.preempt(request, this.victimRules());
    // Searching domain by domain can find free room that the greedy placer has missed.
    if (preemption)
      return preemption.victims.length > 0
        ? { kind: 'preempt', ...preemption }
        : { kind: 'place', ...preemption };

    const reason = () =>
      `Gang ${gang.name} needs room for ${request.needed} pods at once, and there is room for ${attempt.placements.length}. ` +
      `For the next: ${gangPlacer.summarize(request, attempt)}` +
      (gang === starving.holder ? ' Room is kept for this gang as it frees.' : '');
    const wait: Wait = { kind: 'wait', on: 'room', reason, closest: attempt };
    if (!starving.wantsForecast(gang)) return wait;
    // An older gang takes over the room that is reserved for a younger one.
    const rivals = starving.holder === gang ? [] : (starving.holder?.pendingPods ?? []);
    const placements = yield* matcher.withoutNominationsInSteps(rivals, () =>
      forecastGang(request, gangPlacer, matcher),
    );
    return { ...wait, forecast: { placements } };
  }

  waitForVictims(preemptor: PodInfo | Gang): Wait {
    if ('kind' in preemptor)
      return waitOn(
        'victims',
        `Pods of lower priority are being evicted to make room for gang ${preemptor.name}.`,
      );
    const node = this.ledger.cluster.nominationOf(preemptor.uid)?.node.info.name;
    const reason = () =>
      `${this.matcher.summarize(preemptor)} Pods of lower priority are being evicted from ${node}.`;
    return { kind: 'wait', on: 'victims', reason };
  }

  /** The members to place, or what holds the gang whatever the room. */
  private requestOf(gang: Gang): GangRequest | Decision {
    const { claims, clock, options } = this.ledger;
    const { state } = gang;
    const { quorum } = state;
    const isRecent = (at: Instant) => msBetween(at, clock.now()) < GANG_GRACE_MS;
    if (quorum.kind === 'invalid') return waitOn('gang', quorum.reason);
    if (state.kind === 'backoff') return waitOn('gang', backoffReason(gang, state.tookMs, options));
    // Placing the rest beside open claims could bind them while the binder gives up on those.
    const open = gang.pending
      .keys()
      .map((uid) => claims.open.get(uid))
      .find(Boolean);
    if (open && !isRecent(open.madeAt)) return waitForStart(gang);
    if (open || quorum.kind === 'running') return POSTPONE;
    if (quorum.kind === 'incomplete') return isRecent(gang.grewAt) ? POSTPONE : waitOn('gang', quorum.reason);
    return { members: gang.pendingPods, needed: quorum.needed };
  }

  /** A gang that runs in part never ends without the rest, so it would never free what a starving gang awaits. */
  private yieldingTo(unit: Unit): PodInfo[] {
    const { holder } = this.starving;
    return unit.kind === 'gang' && unit.bound.size > 0 && holder && holder !== unit ? holder.pendingPods : [];
  }

  /** On trial. Each pod keeps its node if it still fits there. */
  private placeAgain(planned: readonly Placed[]): Placed[] | undefined {
    const placements = [];
    for (const { pod, node } of planned) {
      const placed = this.matcher.choose(pod, node);
      if (!placed) return undefined;
      this.ledger.cluster.place(placed.pod, placed.node.info.name, placed.volumes);
      placements.push(placed);
    }
    return placements;
  }

  private breaksStrictBudget(victims: readonly Placed[]): boolean {
    const { allowance, isLeaving } = this.victimRules();
    const lost = victims.map(({ pod }) => pod).filter((pod) => !isLeaving(pod));
    return allowance.strict && allowance.violators(lost).size > 0;
  }

  private awaitsVictims(pod: PodInfo): boolean {
    const node = this.ledger.cluster.nominationOf(pod.uid)?.node;
    if (!node || !pod.requirements.mayPreempt || this.ledger.evictions.awaitedBy(pod).length === 0)
      return false;
    // The node may have been cordoned since.
    return this.matcher.filtersFor(pod).refuseLocally(node)?.evictionHelps !== false;
  }

  private victimRules(): PreemptionSearch {
    return { ...this.ledger.evictions.history(), weightOf: this.ledger.gangs.weightOf };
  }
}
