import type { Bus } from '@tender/bus';
import { LIST_CLAIMS, LIST_OFFERS } from '@tender/contracts';
import { messageOf } from '@tender/kube';
import { conditionOf, type Pod } from '@tender/kube-model';
import type { LentHost } from '../actors/lent-host.js';
import type { Failure } from '../engine/simulation.js';
import type { Store } from '../fakes/store.js';
import {
  brokenAntiAffinity,
  brokenNodeRule,
  gangOf,
  holdsRoom,
  isOver,
  membersOf,
  placedOn,
} from './rules.js';
import type { Safety } from './safety.js';

const ROOM_IS_KEPT = 'Room is kept for this gang';

const priorityOf = ({ spec }: Pod) => spec.priority ?? 0;
function reasonOf(pod: Pod): string | undefined {
  const condition = conditionOf(pod, 'PodScheduled');
  return condition?.status === 'False' && condition.reason === 'Unschedulable'
    ? condition.message
    : undefined;
}

/** What must come to hold once the faults have stopped. Each method gives the first thing that does not hold yet. */
export class Liveness {
  constructor(
    private readonly store: Store,
    private readonly safety: Safety,
  ) {}

  checkPods(): Failure | undefined {
    const pods = this.store.list('pods');
    const leaving = pods.find(({ metadata }) => metadata.deletionTimestamp);
    if (leaving) return { check: 'stranded', detail: `${leaving.metadata.name} is still being deleted` };
    const pending = pods.filter((pod) => !pod.spec.nodeName && !isOver(pod));
    const favoured = pending.find((pod) => reasonOf(pod)?.includes(ROOM_IS_KEPT));
    for (const pod of pending) {
      const { name } = pod.metadata;
      const reason = reasonOf(pod);
      if (!reason) return { check: 'stranded', detail: `${name} waits without a reason` };
      const gang = gangOf(pod);
      // The room that a gang has waited for is kept from pods of no higher priority, by design.
      if (favoured && gang?.name !== gangOf(favoured)?.name && priorityOf(pod) <= priorityOf(favoured))
        continue;
      const members = gang ? membersOf(gang.name, pods) : [];
      const needed = Math.max((gang?.size ?? 0) - members.filter(holdsRoom).length, 1);
      const together = needed > 1 ? members.filter((member) => !holdsRoom(member)).slice(0, needed) : [pod];
      if (together.length === needed && this.fit(together, pods.filter(holdsRoom)))
        return {
          check: 'stranded',
          detail: `${name} fits${gang ? ' with its gang' : ''}, but waits: ${reason}`,
        };
      if (!gang && this.fitsByPreempting(pod, pods.filter(holdsRoom)))
        return { check: 'stranded', detail: `${name} could preempt, but waits: ${reason}` };
    }
    return undefined;
  }

  checkHost({ name, executor, runtime, tasks }: LentHost): Failure | undefined {
    const pods = this.store.list('pods').filter((pod) => holdsRoom(pod) && pod.spec.nodeName === name);
    const node = this.store.get('nodes', { name });
    const leak = (detail: string) => ({ check: 'leak', detail: `${name} ${detail}` });
    if (!executor)
      return node || pods.length > 0 ? leak('has gone, but its Node or pods have not') : undefined;
    if (!node?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'))
      return { check: 'stranded', detail: `${name} is lent, but has no Node that is ready` };
    const isBound = (id: string) => pods.some(({ metadata }) => id.startsWith(metadata.uid));
    const stray = runtime.running.find(({ metadata }) => !isBound(metadata.uid));
    if (stray) return leak(`still runs ${stray.metadata.name}`);
    const task = tasks.find(({ id, state }) => state !== 'ended' && (state !== 'running' || !isBound(id)));
    if (task) return leak(`still has a task for ${task.name} that is ${task.state}`);
    const idle = pods.find(
      ({ metadata, status }) =>
        status?.phase !== 'Running' || !runtime.running.some((pod) => pod.metadata.uid === metadata.uid),
    );
    return (
      idle && { check: 'stranded', detail: `${idle.metadata.name} is bound to ${name}, but does not run` }
    );
  }

  /** Asks the ledger what `tender get` would, and compares its books with the truth. */
  async checkLedger(bus: Bus): Promise<Failure | undefined> {
    const ask = [{ query: {} }, { timeoutMs: 1000 }] as const;
    try {
      const [claim] = (await bus.request(LIST_CLAIMS, ...ask)).items;
      if (claim)
        return { check: 'leak', detail: `the claim of ${claim.name} on ${claim.node} is still open` };
      const { items } = await bus.request(LIST_OFFERS, ...ask);
      const holders = this.store.list('pods').filter(holdsRoom);
      for (const { name, pods } of items) {
        const real = holders.filter(({ spec }) => spec.nodeName === name).length;
        if (pods !== real)
          return { check: 'leak', detail: `the ledger counts ${pods} pods on ${name}, not ${real}` };
      }
      return undefined;
    } catch (error) {
      return { check: 'stranded', detail: `the ledger does not answer: ${messageOf(error)}` };
    }
  }

  /** The first fit is exact, because pods that must start together are alike. */
  private fit(pods: readonly Pod[], holders: Pod[]): boolean {
    return pods.every((pod) => {
      const placed = this.placements(pod).find((one) => this.allows(one, holders));
      return placed && holders.push(placed);
    });
  }

  private fitsByPreempting(pod: Pod, holders: readonly Pod[]): boolean {
    return this.placements(pod).some((placed) =>
      this.allows(
        placed,
        holders.filter(
          (other) => other.spec.nodeName !== placed.spec.nodeName || priorityOf(other) >= priorityOf(pod),
        ),
      ),
    );
  }

  private placements(pod: Pod): Pod[] {
    return this.store.list('nodes').map(({ metadata }) => placedOn(pod, metadata.name));
  }

  private allows(pod: Pod, pods: readonly Pod[]): boolean {
    const { nodeName = '' } = pod.spec;
    const view = { nodes: this.store.list('nodes'), pods };
    const beside = pods.filter(({ spec }) => spec.nodeName === nodeName);
    return !(
      this.safety.lackOn(nodeName, pod, beside) ??
      brokenNodeRule(pod, view) ??
      brokenAntiAffinity(pod, view)
    );
  }
}
