import { Notifier } from '@tender/async';
import { annotationsOfTask, podOfTask, taskIdOf, type LaunchRequest } from '@tender/contracts';
import { now } from '@tender/service';
import { mayBeCrowdedOut } from './crowding.js';
import type { Fleet } from './fleet.js';
import type { Host } from './host.js';
import type { OfferBoard } from './offer-board.js';
import { FIRST_CHECK_MS, type Withdrawals } from './withdrawals.js';

export type LaunchReply = { annotations: Record<string, string> } | Refusal;
type Refusal = { refusal: string; again?: boolean };

const ANSWER_MS = 10_000;
const REST_MS = 2000;

/** Asks hosts to accept tasks. */
export class Launcher {
  private readonly news = new WeakMap<Host, Notifier>();

  constructor(
    private readonly fleet: Fleet,
    private readonly offers: OfferBoard,
    private readonly withdrawals: Withdrawals,
    private readonly signal: AbortSignal,
  ) {}

  async launch({ pod, node, offer, requests, ports }: LaunchRequest): Promise<LaunchReply> {
    const host = this.fleet.hosts.get(node);
    if (!host) return { refusal: `${node} is not a lent host` };
    const id = taskIdOf(pod);
    // A host takes one task for each pod, and an earlier claim may have left one.
    await this.withdrawals.check(
      host,
      host.launchesOf(pod.uid).filter((other) => other !== id),
    );
    const wanted = { id, namespace: pod.namespace, name: pod.name, requests, ports };
    // The ledger gives the room of a failed Binding away at once, while its task still holds it on the host.
    if (mayBeCrowdedOut(host, wanted)) await this.withdrawals.sweep(host);
    if (!host.launches.has(id) && !host.pods.has(pod.uid)) {
      const refusal = this.refusalOf(host, offer, pod.namespace);
      if (refusal) return { refusal };
      const shortage = host.source.take?.(wanted, now());
      if (shortage) return { refusal: `${node} ${shortage}` };
      host.launches.set(id, { wanted, since: now(), checkAt: now() + FIRST_CHECK_MS });
      this.fleet.touch(host);
    }
    const refusal = await this.answerOf(host, id, offer, pod.namespace);
    return refusal ?? { annotations: annotationsOfTask({ taskId: id, agent: host.agent ?? '', ports }) };
  }

  /** Call it after the host's offer is up to date. */
  review(host: Host): void {
    this.news.get(host)?.notify();
  }

  private refusalOf({ node }: Host, offerId: string, namespace: string): string | undefined {
    const offer = this.offers.get(node) ?? 'has no offer';
    if (typeof offer === 'string') return `${node} ${offer}`;
    if (offer.id !== offerId) return `${node} has changed its offer`;
    return offer.namespaces && !offer.namespaces.includes(namespace)
      ? `${node} is not invited for the namespace ${namespace}`
      : undefined;
  }

  /** Nothing once the host has accepted. A task that is given up stays listed until its pod is fenced. */
  private async answerOf(
    host: Host,
    id: string,
    offerId: string,
    namespace: string,
  ): Promise<Refusal | undefined> {
    const { source } = host;
    const bell = this.news.get(host) ?? new Notifier();
    this.news.set(host, bell);
    for (
      const until = now() + ANSWER_MS;
      now() < until && !this.signal.aborted;
      await bell.wait(until - now(), this.signal)
    ) {
      if (host.pods.has(podOfTask(id).uid)) return { refusal: 'the pod is bound already' };
      if (!host.launches.has(id)) return { refusal: 'the pod has changed' };
      const end = source.endOf?.(id);
      if (end) return { refusal: end.message };
      const task = host.tasks.get(id);
      if (task?.state === 'accepted') return undefined;
      if (task) return { refusal: this.noteRefusal(host, task.fault?.message) };
      const refusal =
        host.restsUntil > 0 || source.spendsOffers ? undefined : this.refusalOf(host, offerId, namespace);
      if (refusal) return { refusal };
    }
    return { refusal: `${host.node} did not answer`, again: source.spendsOffers || undefined };
  }

  private noteRefusal(host: Host, why = 'it gave no reason'): string {
    host.restsUntil = now() + REST_MS;
    // The room may be held by the tasks of claims that have been voided.
    for (const launch of host.launches.values()) launch.checkAt = 0;
    this.fleet.touch(host);
    return `${host.node} refused the launch: ${why}`.slice(0, 2048);
  }
}
