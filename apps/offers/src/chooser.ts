import {
  GangPlacer,
  GangPreemptor,
  Preemptor,
  type Matcher,
  type Placed,
  type PodInfo,
  type PreemptionSearch,
} from '@tender/placement';
import type { ClosedNamespaces } from './closed-namespaces.js';
import type { Evictions } from './evictions.js';
import type { Gang } from './gang.js';
import type { Gangs } from './gangs.js';
import type { PendingPod } from './pending-pod.js';

export interface Wait {
  readonly kind: 'wait';
  /** Wording costs a pass over all nodes, and a review does not need it. */
  readonly reason: () => string;
  /** `victims`: evictions are under way. `gang`: its gang is held for something else than room. */
  readonly on: 'room' | 'victims' | 'gang' | 'namespace';
  /** A pod that has a reason keeps it. Its claim may come at any moment, and a late write would void it. */
  readonly brief?: boolean;
}

/** `gang` is set if the choice is for a whole gang. */
export type Choice = { readonly gang?: Gang } & (
  | { readonly kind: 'place'; readonly placements: readonly Placed[] }
  | { readonly kind: 'preempt'; readonly placements: readonly Placed[]; readonly victims: readonly Placed[] }
  | Wait
  /** It will probably be settled in a moment, and a condition written now would void a claim. */
  | { readonly kind: 'later' }
);

/** How long a gang that is growing or starting is given before its members are told that they wait. */
const GANG_GRACE_MS = 500;
/** Members are asked about one after another, and share one answer. */
const GANG_ANSWER_MS = 1000;

/** Works out what should happen to a pending pod now. It changes nothing. */
export class Chooser {
  readonly preemptor: Preemptor;
  readonly gangPlacer: GangPlacer;
  private readonly gangPreemptor: GangPreemptor;
  private readonly gangWaits = new WeakMap<Gang, { state: string; at: number; choice: Choice }>();

  constructor(
    private readonly matcher: Matcher,
    private readonly gangs: Gangs,
    private readonly evictions: Evictions,
    private readonly closed: ClosedNamespaces,
  ) {
    this.preemptor = new Preemptor(matcher);
    this.gangPlacer = new GangPlacer(matcher);
    this.gangPreemptor = new GangPreemptor(matcher, this.preemptor, this.gangPlacer);
  }

  /** The gang that the pod must be placed with, if any. */
  gangHolding({ pod }: PendingPod): Gang | undefined {
    const gang = this.gangs.of(pod.uid);
    return gang?.standing.kind === 'running' ? undefined : gang;
  }

  choose(pending: PendingPod, now: number): Choice {
    this.matcher.cluster.now = now;
    const closure = this.closed.reasonFor(pending.pod);
    if (closure) return { kind: 'wait', on: 'namespace', reason: () => closure };
    const gang = this.gangHolding(pending);
    if (!gang) return this.forPod(pending.pod);
    const state = () => `${this.matcher.cluster.stamp} ${gang.revision} ${gang.rest?.until}`;
    const last = this.gangWaits.get(gang);
    if (last?.state === state() && now - last.at < GANG_ANSWER_MS) return last.choice;
    // A gang that runs in part never ends without the rest, so it would never free what the favoured one awaits.
    const { favoured } = this.gangs;
    const yielding = gang.bound.size > 0 && favoured !== gang && favoured?.lacksRoom ? favoured.members : [];
    const choice = { ...this.matcher.withoutNominations(yielding, () => this.forGang(gang, now)), gang };
    if (choice.kind === 'wait') this.gangWaits.set(gang, { state: state(), at: now, choice });
    return choice;
  }

  private forPod(pod: PodInfo): Choice {
    const placed = this.matcher.choose(pod);
    if (placed) return { kind: 'place', placements: [placed] };
    const summary = () => this.matcher.summarize(pod);
    if (this.awaitsVictims(pod)) {
      const node = this.matcher.cluster.nominationOf(pod.uid)?.node.info.name;
      return {
        kind: 'wait',
        on: 'victims',
        reason: () => `${summary()} Pods of lower priority are being evicted from ${node}.`,
      };
    }
    if (!this.preemptor.mayHelp(pod)) return { kind: 'wait', on: 'room', reason: summary };
    const found = this.preemptor.search(pod, this.victimRules(pod));
    if (!found) return { kind: 'wait', on: 'room', reason: () => `${summary()} ${this.noVictims()}` };
    const { node, pods } = found;
    return {
      kind: 'preempt',
      placements: [{ pod, node }],
      victims: pods.map((victim) => ({ pod: victim, node })),
    };
  }

  private forGang(gang: Gang, now: number): Choice {
    const { standing, name, members } = gang;
    const held = (reason: string): Wait => ({ kind: 'wait', on: 'gang', reason: () => reason });
    if (standing.kind === 'faulty') return held(standing.reason);
    if (gang.rest) return held(gang.rest.reason);
    // Matching the rest beside open claims could bind them while the binder gives up on those.
    const open = gang.pending.values().find(({ claim }) => claim)?.claim;
    if (open) {
      return now - open.madeAt < GANG_GRACE_MS
        ? { kind: 'later' }
        : { ...held(`Gang ${name} is starting, and this pod follows.`), brief: true };
    }
    if (standing.kind !== 'short')
      return standing.kind === 'running' || now - gang.grewAt < GANG_GRACE_MS
        ? { kind: 'later' }
        : held(standing.reason);

    const request = { members, needed: standing.needed };
    const attempt = this.gangPlacer.place(request);
    if (attempt.placements.length >= request.needed) return { kind: 'place', placements: attempt.placements };
    if (members.some((member) => this.awaitsVictims(member))) {
      return {
        kind: 'wait',
        on: 'victims',
        reason: () => `Pods of lower priority are being evicted to make room for gang ${name}.`,
      };
    }
    const preemption = members[0] && this.gangPreemptor.preempt(request, this.victimRules(members[0]));
    if (preemption) return { kind: 'preempt', ...preemption };
    const fits = `Gang ${name} needs room for ${request.needed} pods at once, and there is room for ${attempt.placements.length}.`;
    const reason = `${fits} For the next: ${this.gangPlacer.summarize(request, attempt)}`;
    return { kind: 'wait', on: 'room', reason: () => reason };
  }

  private awaitsVictims(pod: PodInfo): boolean {
    const node = this.matcher.cluster.nominationOf(pod.uid)?.node;
    if (!node || !pod.requirements.mayPreempt || this.evictions.awaitedBy(pod).length === 0) return false;
    // The node may have been cordoned since.
    return this.matcher.filtersFor(pod).refuseLocally(node)?.evictionHelps !== false;
  }

  private victimRules({ gang }: PodInfo): PreemptionSearch {
    return { ...this.evictions.history(), weightOf: this.gangs.weightOf, ownGang: gang?.key };
  }

  private noVictims(): string {
    return this.evictions.strict
      ? 'No eviction that the disruption budgets allow would help.'
      : 'No eviction would help.';
  }
}
