import { couldMakeRoom, spareWhoCan, type Clearance, type Clearer, type Cost } from '../clearing/clearer.js';
import type { PreparedFilters } from '../filters/prepared-filters.js';
import type { NodeState } from '../model/node.js';
import type { PodInfo } from '../model/pod.js';
import type { Cluster, Placed } from '../state/cluster.js';
import { addTo, compareCosts } from '../state/collections.js';
import type { DisruptionAllowance } from './budgets.js';
import { addLosses, costOfLoss, lossOf, NO_LOSS, type Loss } from './loss.js';
import type { VictimGang, VictimRules } from './victim-rules.js';

/** Chooses the victims of one plan. Members beyond a gang's size go singly, and a gang that would fall below it goes whole. */
export class Victims implements Clearer {
  private readonly allowance: DisruptionAllowance;
  private readonly taken = new Map<VictimGang, number>();
  private readonly wholeLosses = new Map<VictimGang, Loss | undefined>();

  private readonly takenPods: PodInfo[] = [];

  constructor(private readonly rules: VictimRules) {
    this.allowance = rules.allowance.copy();
  }

  boundOn(taker: PodInfo, _filters: PreparedFilters, node: NodeState): Cost | undefined {
    return couldMakeRoom(taker, node, this.rules.mayDisplace) ? [-Infinity] : undefined;
  }

  /** No clearance of this node for one pod costs less, since a further victim never lowers a cost. */
  leastCostOn(node: NodeState): Cost {
    const { rules } = this;
    let least: Cost = [Infinity];
    for (const pod of node.pods.values()) {
      if (!rules.mayDisplace(pod)) continue;
      const priority = Math.min(pod.requirements.priority, rules.gangOf(pod)?.priority ?? Infinity);
      const cost = costOfLoss(rules.isLeaving(pod) ? NO_LOSS : lossOf(pod, priority, rules), 1);
      if (compareCosts(cost, least) < 0) least = cost;
    }
    return least;
  }

  clear(taker: PodInfo, filters: PreparedFilters, node: NodeState): Clearance | undefined {
    const { rules } = this;
    if (!this.boundOn(taker, filters, node) || !filters.refuse(node)?.evictionHelps) return undefined;
    const ranked = this.bestKeptFirst([...node.pods.values()].filter(rules.mayDisplace));
    const cheapest = this.clearOf(ranked, filters, node);
    if (!cheapest || this.isAllowed(cheapest.pods)) return cheapest;
    // Some queue cannot give that much, so each gives only what it can of that which the pod lacks.
    const lacking = [...taker.requirements.requests].filter(
      ([resource, needs]) => needs > (node.free.get(resource) ?? 0n),
    );
    const allowed: PodInfo[] = [];
    for (const pod of ranked.toReversed()) {
      const helps =
        lacking.length === 0 || lacking.some(([resource]) => pod.requirements.requests.has(resource));
      if (helps && this.isAllowed([...allowed, pod])) allowed.push(pod);
    }
    const other = this.clearOf(allowed.reverse(), filters, node);
    return other && this.isAllowed(other.pods) ? other : undefined;
  }

  /** `ranked` is best kept first. */
  private clearOf(
    ranked: readonly PodInfo[],
    filters: PreparedFilters,
    node: NodeState,
  ): Clearance | undefined {
    const { rules, allowance } = this;
    const staying = ranked.filter((pod) => !rules.isLeaving(pod));
    const guarded = allowance.violators(staying);
    for (const pod of staying) if (this.isBarred(pod, staying)) guarded.add(pod);
    let pods = spareWhoCan(
      filters,
      node,
      firstThose(ranked, (pod) => guarded.has(pod)),
    );
    let whole = this.wholeGangs(pods);
    if (whole.size > 0) {
      // Their other members here go anyway, which may spare other pods, or one of several gangs.
      const order = firstThose(ranked, (pod) => guarded.has(pod));
      const singlesFirst = (some: readonly PodInfo[]) => firstThose(some, (pod) => !this.isIn(whole, pod));
      pods = spareWhoCan(filters, node, singlesFirst(order));
      whole = this.wholeGangs(pods);
      for (const gang of whole.size > 1 ? whole : []) {
        const going = order.filter(
          (pod) => rules.gangOf(pod) !== gang && (this.isIn(whole, pod) || pods.includes(pod)),
        );
        const fewer = spareWhoCan(filters, node, singlesFirst(going));
        if (fewer.length > 0) whole = this.wholeGangs((pods = fewer));
      }
    }
    const loss = pods.length > 0 ? this.lossOf(pods, whole, allowance) : undefined;
    const gangs = Array.from(whole, ({ members }) => members);
    return loss && { node, pods, gangs, cost: (slots) => costOfLoss(loss, slots) };
  }

  take(pods: readonly PodInfo[]): void {
    const lost = pods.filter((pod) => !this.rules.isLeaving(pod));
    this.allowance.spend(lost);
    for (const pod of lost) this.takenPods.push(pod);
    for (const gang of lost.map(this.rules.gangOf)) if (gang) addTo(this.taken, gang, 1);
    // What the budgets allow has changed.
    if (this.allowance.isLimited) this.wholeLosses.clear();
  }

  inSparingOrder(leavers: readonly Placed[]): Placed[][] {
    const { gangOf, isLeaving } = this.rules;
    const lost = leavers.filter(({ pod }) => !isLeaving(pod));
    const whole = this.afresh().wholeGangs(lost.map(({ pod }) => pod));
    const groups = Map.groupBy(lost, ({ pod }) => (this.isIn(whole, pod) ? gangOf(pod) : pod));
    return Array.from(groups.values(), (group) => ({
      group,
      cost: this.costOfGroup(group.map(({ pod }) => pod)),
    }))
      .sort((a, b) => compareCosts(b.cost, a.cost))
      .map(({ group }) => group);
  }

  costOf(leavers: readonly Placed[]): Cost | undefined {
    const pods = leavers.map(({ pod }) => pod);
    const { allowance, isLeaving } = this.rules;
    const plan = this.afresh();
    const loss = plan.lossOf(pods, plan.wholeGangs(pods), allowance);
    // Each gang may be within a budget that they break together.
    const violations = allowance.violators(pods.filter((pod) => !isLeaving(pod))).size;
    const isAllowed = !(allowance.strict && violations > 0) && plan.isAllowed(pods);
    return loss && isAllowed ? costOfLoss({ ...loss, violations }, 1) : undefined;
  }

  /** These pods and all that must go with them, or nothing if that is not allowed. */
  withWholeGangs(pods: readonly PodInfo[], cluster: Cluster): Placed[] | undefined {
    const others = [...this.afresh().wholeGangs(pods)].flatMap(({ members }) => members);
    const uids = new Set([...pods, ...others].map(({ uid }) => uid));
    const victims = [...uids].flatMap((uid) => cluster.placementOf(uid) ?? []);
    return this.costOf(victims) && victims;
  }

  private costOfGroup(pods: readonly PodInfo[]): Cost {
    const priority = pods[0] && this.rules.gangOf(pods[0])?.priority;
    const loss = this.allowedLoss(pods, this.rules.allowance, priority);
    return loss ? costOfLoss(loss, 1) : [Infinity];
  }

  private afresh(): Victims {
    return new Victims(this.rules);
  }

  /** With their whole gangs, and all that the plan has taken so far. */
  private isAllowed(pods: readonly PodInfo[]): boolean {
    const { allows } = this.rules;
    if (!allows) return true;
    const all = [...this.takenPods, ...pods, ...[...this.wholeGangs(pods)].flatMap(({ members }) => members)];
    return allows([...new Map(all.map((pod) => [pod.uid, pod])).values()]);
  }

  /** Pods that are leaving anyway are the last to be spared. */
  bestKeptFirst(pods: readonly PodInfo[]): PodInfo[] {
    const { isLeaving, refusalsOf, gangOf, exposureOf, weightOf } = this.rules;
    return pods
      .map((pod) => {
        const gang = gangOf(pod);
        const stops = gang && this.surplusOf(gang) <= 0 ? gang.members.length : 1;
        const priority = Math.min(pod.requirements.priority, gang?.priority ?? Infinity);
        const { priority: own } = pod.requirements;
        return {
          pod,
          rank: [
            Number(isLeaving(pod)),
            -refusalsOf(pod),
            exposureOf(pod),
            -priority,
            -stops,
            -own,
            -weightOf(pod),
            pod.startedAt,
          ],
        };
      })
      .sort((a, b) => compareCosts(a.rank, b.rank))
      .map(({ pod }) => pod);
  }

  /** Whether it is one of those that its gang needs, in a gang that cannot go whole. `ranked` is best kept first. */
  private isBarred(pod: PodInfo, ranked: readonly PodInfo[]): boolean {
    const { gangOf } = this.rules;
    const gang = gangOf(pod);
    if (!gang || this.surplusOf(gang) >= ranked.length || this.wholeLossOf(gang)) return false;
    return (
      ranked.slice(ranked.indexOf(pod)).filter((other) => gangOf(other) === gang).length >
      this.surplusOf(gang)
    );
  }

  private wholeGangs(pods: readonly PodInfo[]): Set<VictimGang> {
    const whole = new Set<VictimGang>();
    for (const [gang, members] of Map.groupBy(pods, this.rules.gangOf)) {
      // A member above its gang's priority, such as a master, is one that the gang needs.
      const isNeeded = ({ requirements }: PodInfo) => requirements.priority > (gang?.priority ?? Infinity);
      if (gang && (members.length > this.surplusOf(gang) || members.some(isNeeded))) whole.add(gang);
    }
    return whole;
  }

  private lossOf(
    pods: readonly PodInfo[],
    whole: ReadonlySet<VictimGang>,
    allowance: DisruptionAllowance,
  ): Loss | undefined {
    const singles = pods.filter((pod) => !this.rules.isLeaving(pod) && !this.isIn(whole, pod));
    let loss = this.allowedLoss(singles, allowance);
    for (const gang of whole) {
      const more = this.wholeLossOf(gang);
      loss = loss && more && addLosses(loss, more);
    }
    return loss;
  }

  private wholeLossOf(gang: VictimGang): Loss | undefined {
    if (!this.wholeLosses.has(gang))
      this.wholeLosses.set(gang, this.allowedLoss(gang.members, this.allowance, gang.priority));
    return this.wholeLosses.get(gang);
  }

  private allowedLoss(
    pods: readonly PodInfo[],
    allowance: DisruptionAllowance,
    priority?: number,
  ): Loss | undefined {
    const { rules } = this;
    const violations = allowance.violators(pods).size;
    if ((allowance.strict && violations > 0) || !pods.every(rules.mayDisplace)) return undefined;
    return pods
      .map((pod) => lossOf(pod, Math.min(pod.requirements.priority, priority ?? Infinity), rules))
      .reduce(addLosses, { ...NO_LOSS, violations });
  }

  private surplusOf(gang: VictimGang): number {
    return gang.surplus - (this.taken.get(gang) ?? 0);
  }

  private isIn(gangs: ReadonlySet<VictimGang>, pod: PodInfo): boolean {
    const gang = gangs.size > 0 ? this.rules.gangOf(pod) : undefined;
    return !!gang && gangs.has(gang);
  }
}

const firstThose = (pods: readonly PodInfo[], wanted: (pod: PodInfo) => boolean) => [
  ...pods.filter(wanted),
  ...pods.filter((pod) => !wanted(pod)),
];
