import type { Pod } from '@tender/kube-model';

/** Every node and lent host has this much. */
export const NODE_MILLI_CPU = 4000;

export interface Finding {
  /** The index of the fault that it is put down to. */
  readonly during: number;
  readonly subject: string;
  readonly problem: string;
}

interface Entry {
  readonly milliCpu: number;
  readonly createdDuring: number;
  node?: string;
  boundAt?: number;
  ran?: boolean;
  /** The load has asked for its deletion. */
  released?: boolean;
  /** It has ended or gone, and holds no room. */
  over?: boolean;
}

/**
 * Judges what a watch shows, one event at a time. It adds up the load's own numbers, and so shares no
 * arithmetic with the scheduler. It has no clock and does no I/O.
 */
export class Audit {
  /** The index of the fault under way. */
  during = 0;
  readonly pods = new Map<string, Entry>();
  readonly overcommits: Finding[] = [];
  private readonly lost = new Map<string, Finding>();
  private readonly present = new Map<string, Entry>();

  get losses(): Finding[] {
    return [...this.lost.values()];
  }

  /** Call it before the pod is created. */
  expect(name: string, milliCpu: number): void {
    this.pods.set(name, { milliCpu, createdDuring: this.during });
  }

  release(name: string): void {
    const entry = this.pods.get(name);
    if (entry) entry.released = true;
  }

  observe(pod: Pod, now: number): void {
    const boundTo = this.record(pod, now);
    if (boundTo) this.checkRoom(boundTo);
  }

  remove(name: string): void {
    const entry = this.present.get(name);
    if (!entry) return;
    if (!entry.released) this.lose(name, this.during, 'was deleted');
    entry.over = true;
    this.present.delete(name);
  }

  /** A list is one instant, so room is checked only when all of it is in. */
  observeList(pods: readonly Pod[], now: number): void {
    const names = new Set(pods.map(({ metadata }) => metadata.name));
    for (const name of this.present.keys()) if (!names.has(name)) this.remove(name);
    for (const node of new Set(pods.flatMap((pod) => this.record(pod, now) ?? []))) this.checkRoom(node);
  }

  /** Once every pod has had room and time: whichever was not bound, or not released by the load, is lost. */
  close(): void {
    for (const [name, { node, released, createdDuring }] of this.pods)
      if (!released) this.lose(name, createdDuring, node ? `was left stuck on ${node}` : 'was never bound');
  }

  /** Gives the node, if this is the pod's Binding. */
  private record({ metadata: { name }, spec, status }: Pod, now: number): string | undefined {
    const entry = this.pods.get(name);
    if (!entry) return undefined;
    this.present.set(name, entry);
    entry.ran ||= status?.phase === 'Running';
    entry.over = status?.phase === 'Failed' || status?.phase === 'Succeeded';
    if (entry.over && !entry.released)
      this.lose(name, this.during, `ended: ${status?.message ?? status?.phase}`);
    if (entry.node || !spec.nodeName) return undefined;
    entry.boundAt = now;
    return (entry.node = spec.nodeName);
  }

  private checkRoom(node: string): void {
    const holders = [...this.present].filter(([, entry]) => entry.node === node && !entry.over);
    const total = holders.reduce((sum, [, { milliCpu }]) => sum + milliCpu, 0);
    if (total <= NODE_MILLI_CPU) return;
    const problem = `holds ${total}m of ${NODE_MILLI_CPU}m CPU: ${holders.map(([name]) => name).join(', ')}`;
    this.overcommits.push({ during: this.during, subject: node, problem });
  }

  private lose(name: string, during: number, problem: string): void {
    if (!this.lost.has(name)) this.lost.set(name, { during, subject: name, problem });
  }
}
