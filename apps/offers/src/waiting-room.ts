import { compareTurns } from '@tender/contracts';
import type { Change, Cluster, Matcher, NodeState, PodInfo } from '@tender/placement';
import { Heap } from 'heap-js';
import type { PendingPod } from './pending-pod.js';

/** More follow in the next review. They are taken in turn, so nobody is overtaken. */
const MAX_WOKEN = 1024;

/** The waiting pods of one class. */
interface Line {
  readonly key: string;
  readonly members: Set<PendingPod>;
  inTurn?: PendingPod[];
}

/** Remembers who waits, and works out which of them a change has helped. */
export class WaitingRoom {
  private readonly lines = new Map<string, Line>();
  private readonly lineOf = new Map<PendingPod, Line>();
  private readonly changes = new Set<Change>();
  private readonly changedNodes = new Set<NodeState>();
  private readonly woken = new Set<PendingPod>();
  private due = false;
  private reviewing = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly matcher: Matcher,
  ) {}

  get size(): number {
    return this.lineOf.size;
  }

  get needsReview(): boolean {
    return this.due;
  }

  has(pending: PendingPod): boolean {
    return this.lineOf.has(pending);
  }

  add(pending: PendingPod): void {
    this.answered(pending);
    const key = this.matcher.classOf(pending.pod);
    if (this.lineOf.get(pending)?.key === key) return;
    this.remove(pending);
    const line = this.lines.get(key) ?? { key, members: new Set() };
    this.lines.set(key, line);
    this.lineOf.set(pending, line);
    line.members.add(pending);
    line.inTurn = undefined;
  }

  remove(pending: PendingPod): void {
    this.answered(pending);
    const line = this.lineOf.get(pending);
    if (!line) return;
    this.lineOf.delete(pending);
    line.members.delete(pending);
    if (line.members.size === 0) this.lines.delete(line.key);
  }

  note(change: Change, node: NodeState | undefined): void {
    if (this.reviewing || this.lines.size === 0) return;
    this.changes.add(change);
    if (node && change !== 'pod-arrived') this.changedNodes.add(node);
    this.due = true;
  }

  /**
   * The pods that would fit now. It places them on trial, in turn, so that room for one pod wakes one pod
   * and not everyone who waits for it.
   */
  review(): string[] {
    this.due = false;
    this.reviewing = true;
    const fitting = this.placeOnTrial();
    for (const { pod } of fitting) this.cluster.unplace(pod.uid);
    this.reviewing = false;
    this.woken.clear();
    for (const pending of fitting) this.woken.add(pending);
    // The changes are kept until they help nobody: those who were woken may leave some room over.
    if (fitting.length === 0) {
      this.changes.clear();
      this.changedNodes.clear();
    }
    return fitting.map(({ pod }) => pod.uid);
  }

  private placeOnTrial(): PendingPod[] {
    const heads = new Heap<{ head: PendingPod; rest: Iterator<PendingPod> }>((a, b) =>
      compareTurns(a.head.turn, b.head.turn),
    );
    const advance = (rest: Iterator<PendingPod>) => {
      const next = rest.next();
      if (!next.done) heads.push({ head: next.value, rest });
    };
    for (const line of this.lines.values()) if (this.mayBeCured(line)) advance(inTurn(line));
    const fitting: PendingPod[] = [];
    for (let line = heads.pop(); line && fitting.length < MAX_WOKEN; line = heads.pop()) {
      const node = this.findRoom(line.head.pod);
      // If one of a class does not fit, none behind it does.
      if (!node) continue;
      this.cluster.place(line.head.pod, node.info.name);
      fitting.push(line.head);
      advance(line.rest);
    }
    return fitting;
  }

  private mayBeCured({ members }: Line): boolean {
    const [first] = members;
    return !!first && !this.matcher.planFor(first.pod).curedBy.isDisjointFrom(this.changes);
  }

  private findRoom(pod: PodInfo): NodeState | undefined {
    const plan = this.matcher.planFor(pod);
    // Every other node has refused this class already.
    const helped = this.changedNodes.values().some((node) => !plan.refuse(node));
    return helped ? this.matcher.choose(pod) : undefined;
  }

  private answered(pending: PendingPod): void {
    if (this.woken.delete(pending) && this.woken.size === 0) this.due = true;
  }
}

function inTurn(line: Line): Iterator<PendingPod> {
  line.inTurn ??= [...line.members].sort((a, b) => compareTurns(a.turn, b.turn));
  return line.inTurn.values().filter((pending) => line.members.has(pending));
}
