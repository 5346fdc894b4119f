import { compareQueueKeys } from '@tender/contracts';
import { oneOfEachKind, type Change, type Matcher, type NodeState } from '@tender/placement';
import { Heap } from 'heap-js';
import type { Choice, Chooser } from './chooser.js';
import type { PendingPod } from './pending-pod.js';
import { RecentChanges } from './recent-changes.js';

/** More follow in the next review. They are taken in turn, so nobody is overtaken. */
const MAX_WOKEN = 1024;

/** Waiting pods that share a fate: if the first does not fit, none behind it does. */
interface Line {
  readonly key: string;
  readonly members: Set<PendingPod>;
  inTurn?: PendingPod[];
}

/** Remembers who waits, and works out which of them a change has helped. */
export class WaitingRoom {
  private readonly lines = new Map<string, Line>();
  private readonly lineOf = new Map<PendingPod, Line>();
  private readonly changes: RecentChanges;
  private readonly woken = new Set<PendingPod>();
  private due = false;
  private labelKeysRevision = 0;

  constructor(
    private readonly matcher: Matcher,
    private readonly chooser: Chooser,
  ) {
    this.changes = new RecentChanges(matcher, chooser.preemptor);
  }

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
    this.file(pending);
  }

  remove(pending: PendingPod): void {
    this.answered(pending);
    this.unfile(pending);
  }

  note(change: Change, node: NodeState | undefined): void {
    if (this.lines.size === 0) return;
    this.changes.add(change, node);
    this.due = true;
  }

  /**
   * The pods that would fit now, or could preempt. It places them on trial, in turn, so that room for one pod
   * wakes one pod and not everyone who waits for it.
   */
  review(now: number): string[] {
    const { cluster } = this.matcher;
    this.due = false;
    if (this.labelKeysRevision !== cluster.labelKeysRevision) {
      // A label that nothing selected on before may split a class.
      this.labelKeysRevision = cluster.labelKeysRevision;
      for (const pending of [...this.lineOf.keys()]) this.file(pending);
    }
    const helped = cluster.onTrial(() => this.placeInTurn(now));
    this.woken.clear();
    for (const pending of helped) this.woken.add(pending);
    // The changes are kept until they help nobody: those who were woken may leave some room over.
    if (helped.length === 0) this.changes.clear();
    return helped.map(({ pod }) => pod.uid);
  }

  private placeInTurn(now: number): PendingPod[] {
    const heads = new Heap<{ head: PendingPod; rest: Iterator<PendingPod> }>((a, b) =>
      compareQueueKeys(a.head.turn, b.head.turn),
    );
    const advance = (rest: Iterator<PendingPod>) => {
      const next = rest.next();
      if (!next.done) heads.push({ head: next.value, rest });
    };
    for (const line of this.lines.values()) advance(inTurn(line));
    const helped: PendingPod[] = [];
    for (let line = heads.pop(); line && helped.length < MAX_WOKEN; line = heads.pop()) {
      const choice = this.tryOut(line.head, now);
      if (!choice) continue;
      helped.push(line.head);
      // One member is enough to wake a gang. Preemption is too slow to do twice, so it wakes one at a time.
      if (choice.kind === 'place' && !choice.gang) advance(line.rest);
    }
    return helped;
  }

  private tryOut(pending: PendingPod, now: number): Choice | undefined {
    const { cluster } = this.matcher;
    const gang = this.chooser.gangHolding(pending);
    if (gang && gang.standing.kind !== 'short') return undefined;
    // A partly bound gang may take kept room, and members' volumes differ, so the cheap test is not for those.
    const judgedAlike =
      !gang || (gang.bound.size === 0 && gang.members.every(({ requirements }) => !requirements.withoutPvcs));
    const pods = gang ? oneOfEachKind(gang.members) : [pending.pod];
    if (judgedAlike && !pods.some((pod) => this.changes.mayHelp(pod))) return undefined;
    const choice = this.chooser.choose(pending, now);
    if (choice.kind === 'wait' || choice.kind === 'later') return undefined;
    if (choice.kind === 'place')
      for (const { pod, node, volumes } of choice.placements) cluster.place(pod, node.info.name, volumes);
    else for (const { pod, node } of choice.placements) cluster.nominate(pod, node.info.name);
    return choice;
  }

  private file(pending: PendingPod): void {
    const key = this.keyOf(pending);
    if (this.lineOf.get(pending)?.key === key) return;
    this.unfile(pending);
    const line = this.lines.get(key) ?? { key, members: new Set() };
    this.lines.set(key, line);
    this.lineOf.set(pending, line);
    line.members.add(pending);
    line.inTurn = undefined;
  }

  private unfile(pending: PendingPod): void {
    const line = this.lineOf.get(pending);
    if (!line) return;
    this.lineOf.delete(pending);
    line.members.delete(pending);
    if (line.members.size === 0) this.lines.delete(line.key);
  }

  private keyOf(pending: PendingPod): string {
    const { pod } = pending;
    const gang = this.chooser.gangHolding(pending);
    if (gang) return `gang ${gang.key}`;
    // A nominee can take room that the rest of its class cannot.
    return this.matcher.cluster.nominationOf(pod.uid)
      ? `nominee ${pod.uid}`
      : `${this.matcher.classOf(pod)} ${pod.gang?.key}`;
  }

  private answered(pending: PendingPod): void {
    if (this.woken.delete(pending) && this.woken.size === 0) this.due = true;
  }
}

function* inTurn(line: Line): Generator<PendingPod> {
  if (!line.inTurn || line.inTurn.length > 2 * line.members.size)
    line.inTurn = [...line.members].sort((a, b) => compareQueueKeys(a.turn, b.turn));
  for (const pending of line.inTurn) if (line.members.has(pending)) yield pending;
}
