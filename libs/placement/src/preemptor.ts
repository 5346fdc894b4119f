import type { Matcher } from './matcher.js';
import type { Plan } from './plan.js';
import type { PodInfo } from './pod.js';
import { compareVictims, findVictims, type VictimRules, type Victims } from './victims.js';

const MIN_CANDIDATES = 100;

export interface PreemptionSearch extends VictimRules {
  /** How many members of a gang share the time for this search. */
  readonly sharedBy?: number;
  /** Names the evictions that the allowance is charged with. They can lapse with no change to the cluster. */
  readonly charges?: string;
}

/** Chooses the node whose victims cost least. */
export class Preemptor {
  /** Each search starts where the last one stopped, so that a sample does not always fall on the same nodes. */
  private offset = 0;
  /** Spares the rest of a class the search that one of them has just lost. */
  private readonly failedAt = new WeakMap<Plan, string>();

  constructor(private readonly matcher: Matcher) {}

  /** A quick test that rules most pods out. */
  mayHelp({ demand }: PodInfo): boolean {
    return (
      demand.mayPreempt &&
      this.matcher.cluster.priorities.keys().some((priority) => priority < demand.priority)
    );
  }

  /** As kube-scheduler does, it stops once it has a tenth of the nodes (at least 100) and one that breaks no budget. */
  search(pod: PodInfo, search: PreemptionSearch): Victims | undefined {
    if (!this.mayHelp(pod)) return undefined;
    const { cluster } = this.matcher;
    const { sharedBy = 1, ownGang, charges } = search;
    const enough = Math.max(MIN_CANDIDATES, cluster.nodes.size / 10) / Math.max(1, sharedBy / 10);
    return this.matcher.withoutRoomKeptFor([pod], () => {
      const plan = this.matcher.planFor(pod);
      const state = `${cluster.stamp} ${ownGang} ${charges}`;
      if (plan.blocked || this.failedAt.get(plan) === state) return undefined;
      const nodes = [...cluster.nodes.values()];
      let best: Victims | undefined;
      for (
        let tried = 0, found = 0;
        tried < nodes.length && (found < enough || best?.cost[0] !== 0);
        tried++
      ) {
        const node = nodes[this.offset++ % nodes.length];
        const victims = node && findVictims(plan, node, search);
        if (!victims) continue;
        found++;
        if (!best || compareVictims(victims, best) < 0) best = victims;
      }
      if (!best) this.failedAt.set(plan, state);
      return best;
    });
  }
}
