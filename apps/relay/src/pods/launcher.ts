import { msFromNow, msUntil, Notifier, now } from '@tender/async';
import { annotationsOfTask, podOfTask, taskIdOf, type LaunchRequest } from '@tender/contracts';
import { LONG_AGO } from '@tender/time';
import type { HostCache } from '../hosts/host-cache.js';
import type { Host } from '../hosts/host.js';
import type { OfferPublisher } from '../hosts/offer-publisher.js';
import { mayConflictWithLaunches } from './launch-conflicts.js';
import { FIRST_CHECK_MS, type StaleLaunches } from './stale-launches.js';

export type LaunchReply = { annotations: Record<string, string> } | Refusal;
type Refusal = { refusal: string; again?: boolean };

const ANSWER_MS = 10_000;
const REFUSAL_BACKOFF_MS = 2000;

/** Asks hosts to accept tasks. */
export class Launcher {
  private readonly notifiers = new WeakMap<Host, Notifier>();

  constructor(
    private readonly cache: HostCache,
    private readonly offers: OfferPublisher,
    private readonly staleLaunches: StaleLaunches,
    private readonly signal: AbortSignal,
  ) {}

  async launch({ pod, node, offer, requests, ports }: LaunchRequest): Promise<LaunchReply> {
    const host = this.cache.hosts.get(node);
    if (!host) return { refusal: `${node} is not a lent host` };
    const id = taskIdOf(pod);
    // A host takes one task for each pod, and an earlier claim may have left one.
    await this.staleLaunches.check(
      host,
      host.launchesOf(pod.uid).filter((other) => other !== id),
    );
    const wanted = { id, namespace: pod.namespace, name: pod.name, requests, ports };
    // The ledger gives the room of a failed Binding away at once, while its task still holds it on the host.
    if (mayConflictWithLaunches(host, wanted)) await this.staleLaunches.sweep(host);
    if (!host.launches.has(id) && !host.pods.has(pod.uid)) {
      const refusal = this.refusalOf(host, offer, pod.namespace);
      if (refusal) return { refusal };
      const shortage = host.source.take?.(wanted, now());
      if (shortage) return { refusal: `${node} ${shortage}` };
      host.launches.set(id, { wanted, since: now(), checkAt: msFromNow(FIRST_CHECK_MS) });
      this.cache.markChanged(host);
    }
    const refusal = await this.answerOf(host, id, offer, pod.namespace);
    return refusal ?? { annotations: annotationsOfTask({ taskId: id, agent: host.agent ?? '', ports }) };
  }

  /** Call it after the host's offer is up to date. */
  reconcile(host: Host): void {
    this.notifiers.get(host)?.notify();
  }

  private refusalOf({ node }: Host, offerId: string, namespace: string): string | undefined {
    const offer = this.offers.get(node) ?? 'has no offer';
    if (typeof offer === 'string') return `${node} ${offer}`;
    if (offer.id !== offerId) return `${node} has changed its offer`;
    return offer.namespaces && !offer.namespaces.includes(namespace)
      ? `${node} is not invited for the namespace ${namespace}`
      : undefined;
  }

  /** Undefined once the host has accepted. A launch that fails here stays in the set until its pod is fenced. */
  private async answerOf(
    host: Host,
    id: string,
    offerId: string,
    namespace: string,
  ): Promise<Refusal | undefined> {
    const { source } = host;
    const notifier = this.notifiers.get(host) ?? new Notifier();
    this.notifiers.set(host, notifier);
    for (
      const until = msFromNow(ANSWER_MS);
      now() < until && !this.signal.aborted;
      await notifier.wait(msUntil(until), this.signal)
    ) {
      if (host.pods.has(podOfTask(id).uid)) return { refusal: 'the pod is bound already' };
      if (!host.launches.has(id)) return { refusal: 'the pod has changed' };
      const end = source.endOf?.(id);
      if (end) return { refusal: end.message };
      const task = host.tasks.get(id);
      if (task?.state === 'accepted') return undefined;
      if (task) return { refusal: this.backOffAfterRefusal(host, task.fault?.message) };
      const refusal =
        host.backoffUntil > LONG_AGO || source.spendsOffers
          ? undefined
          : this.refusalOf(host, offerId, namespace);
      if (refusal) return { refusal };
    }
    return { refusal: `${host.node} did not answer`, again: source.spendsOffers || undefined };
  }

  private backOffAfterRefusal(host: Host, why = 'it gave no reason'): string {
    host.backoffUntil = msFromNow(REFUSAL_BACKOFF_MS);
    // The room may be held by the tasks of claims that have been voided.
    for (const launch of host.launches.values()) launch.checkAt = LONG_AGO;
    this.cache.markChanged(host);
    return `${host.node} refused the launch: ${why}`.slice(0, 2048);
  }
}
