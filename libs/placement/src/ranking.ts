import { Heap } from 'heap-js';
import type { NodeState } from './node.js';
import type { Plan } from './plan.js';

interface Entry {
  readonly node: NodeState;
  readonly score: number;
  readonly pods: number;
}

/** Scores are whole numbers, so small pods tie. The emptier node then wins, which spreads them. */
const bestFirst = (a: Entry, b: Entry) => b.score - a.score || a.pods - b.pods || a.node.order - b.node.order;

/** The nodes that a class of pods fits, best first. Only nodes whose pods changed are judged again. */
export class Ranking {
  /** May hold outdated entries: an entry counts only while it is the node's current one. */
  private readonly heap = new Heap<Entry>(bestFirst);
  private readonly current = new Map<NodeState, Entry>();
  private position = -1;

  constructor(private readonly plan: Plan) {}

  best(): NodeState | undefined {
    this.catchUp();
    for (let top = this.heap.peek(); top; top = this.heap.peek()) {
      if (this.current.get(top.node) === top) return top.node;
      this.heap.pop();
    }
    return undefined;
  }

  private catchUp(): void {
    const { touched, nodes } = this.plan.cluster;
    const changed = touched.since(this.position);
    this.position = touched.end;
    for (const node of changed ? new Set(changed) : nodes.values()) {
      const entry = this.judge(node);
      if (entry && changed) this.heap.push(entry);
    }
    if (!changed || this.heap.length > 2 * nodes.size) this.heap.init([...this.current.values()]);
  }

  private judge(node: NodeState): Entry | undefined {
    if (this.plan.refuse(node)) {
      this.current.delete(node);
      return undefined;
    }
    const entry = { node, score: this.plan.score(node), pods: node.pods.size };
    this.current.set(node, entry);
    return entry;
  }
}
