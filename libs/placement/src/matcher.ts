import { LRUCache } from 'lru-cache';
import type { Cluster } from './cluster.js';
import type { NodeState } from './node.js';
import { Plan } from './plan.js';
import type { PodInfo } from './pod.js';
import { Ranking } from './ranking.js';
import type { Policy } from './rule.js';
import { summarize } from './summary.js';

/** A ranking has an entry for each node, so few are kept. A plan is small. */
const MAX_RANKINGS = 64;
const MAX_PLANS = 8192;

/** Finds nodes for pods. Pods that no rule or score can tell apart form a class, and share the work. */
export class Matcher {
  private readonly plans = new LRUCache<string, Plan>({ max: MAX_PLANS });
  private readonly rankings = new LRUCache<Plan, Ranking>({ max: MAX_RANKINGS });
  private readonly summaries = new WeakMap<Plan, { position: number; text: string }>();
  private generation = -1;

  constructor(
    private readonly cluster: Cluster,
    private readonly policy: Policy,
  ) {}

  classOf(pod: PodInfo): string {
    return `${pod.demand.id} ${JSON.stringify(pod.labels)}`;
  }

  planFor(pod: PodInfo): Plan {
    if (this.generation !== this.cluster.generation) {
      this.generation = this.cluster.generation;
      this.plans.clear();
      this.rankings.clear();
    }
    const key = this.classOf(pod);
    let plan = this.plans.get(key);
    if (!plan) this.plans.set(key, (plan = new Plan(pod, this.cluster, this.policy)));
    return plan;
  }

  /** The best node of all, not of a sample. */
  choose(pod: PodInfo): NodeState | undefined {
    const plan = this.planFor(pod);
    if (plan.blocked) return undefined;
    let ranking = this.rankings.get(plan);
    if (!ranking) this.rankings.set(plan, (ranking = new Ranking(plan)));
    return ranking.best();
  }

  /** Why `choose` found nothing. */
  summarize(pod: PodInfo): string {
    const plan = this.planFor(pod);
    const position = this.cluster.touched.end;
    let summary = this.summaries.get(plan);
    if (summary?.position !== position)
      this.summaries.set(plan, (summary = { position, text: summarize(plan) }));
    return summary.text;
  }
}
