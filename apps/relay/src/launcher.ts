import {
  annotationsOfTask,
  podOfTask,
  readTaskRecord,
  taskIdOf,
  type LaunchRequest,
  type Pod,
} from '@tender/contracts';
import { ignoring, messageOf, podPath, WorkQueue } from '@tender/kube';
import { Bell, now } from '@tender/service';
import type { Fleet } from './fleet.js';
import type { Host } from './host.js';
import type { OfferBoard } from './offer-board.js';
import type { RelayContext } from './settings.js';

export type LaunchReply = { annotations: Record<string, string> } | Refusal;
type Refusal = { refusal: string; again?: boolean };

const ANSWER_MS = 10_000;
const REST_MS = 2000;
const FIRST_CHECK_MS = 2000;
const MAX_CHECK_INTERVAL_MS = 10_000;

/** Asks hosts to accept tasks, and withdraws the tasks whose Binding can no longer come. */
export class Launcher {
  private readonly news = new WeakMap<Host, Bell>();
  private readonly sweeps = new WeakMap<Host, { last: Promise<unknown>; next?: Promise<unknown> }>();
  private readonly checks: WorkQueue<Host>;

  constructor(
    private readonly context: RelayContext,
    private readonly fleet: Fleet,
    private readonly offers: OfferBoard,
    private readonly signal: AbortSignal,
  ) {
    this.checks = new WorkQueue({
      concurrency: 8,
      signal,
      work: (host) =>
        this.check(
          host,
          [...host.launches].filter(([, { checkAt }]) => checkAt <= now()).map(([id]) => id),
        ),
      onError: (error, { node }) =>
        context.log.warn({ node }, `could not check on a launch: ${messageOf(error)}`),
    });
  }

  async launch({ pod, node, offer, requests, ports }: LaunchRequest): Promise<LaunchReply> {
    const host = this.fleet.hosts.get(node);
    if (!host) return { refusal: `${node} is not a lent host` };
    const id = taskIdOf(pod);
    // A host takes one task for each pod, and an earlier claim may have left one.
    await this.check(
      host,
      host.launchesOf(pod.uid).filter((other) => other !== id),
    );
    await this.sweep(host);
    if (!host.launches.has(id) && !host.pods.has(pod.uid)) {
      const wanted = { id, namespace: pod.namespace, name: pod.name, requests, ports };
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
    this.news.get(host)?.ring();
  }

  checkDue(): void {
    const at = now();
    for (const host of this.fleet.hosts.values())
      if (host.launches.values().some(({ checkAt }) => checkAt <= at)) this.checks.add(host);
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
    const bell = this.news.get(host) ?? new Bell();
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

  /**
   * The ledger gives the room of a failed Binding away at once, while its task still holds it on the host.
   * Launches that arrive during one round of reads share the next.
   */
  private sweep(host: Host): Promise<unknown> {
    const sweeps = this.sweeps.get(host) ?? { last: Promise.resolve() };
    this.sweeps.set(host, sweeps);
    return (sweeps.next ??= sweeps.last =
      sweeps.last.then(() => {
        sweeps.next = undefined;
        const accepted = host.launches.keys().filter((id) => host.tasks.get(id)?.state === 'accepted');
        // A read that fails is left to the regular checks.
        return Promise.allSettled(Array.from(accepted, (id) => this.check(host, [id])));
      }));
  }

  /** Only a consistent read can show that no Binding will come: the watch may be behind. */
  private async check(host: Host, ids: readonly string[]): Promise<void> {
    for (const id of ids) {
      const launch = host.launches.get(id);
      if (!launch) continue;
      const pod = await this.context.kube
        .get<Pod>(podPath(launch.wanted), { signal: this.signal })
        .catch(ignoring(404));
      launch.checkAt =
        now() + Math.min(Math.max(now() - launch.since, FIRST_CHECK_MS), MAX_CHECK_INTERVAL_MS);
      if (pod && mayRun(pod, id, host.node)) continue;
      host.launches.delete(id);
      this.fleet.touch(host);
    }
  }
}

/** Whether the pod is still at the task's version, or was bound to the task. */
export function mayRun({ metadata, spec }: Pod, taskId: string, node = spec.nodeName): boolean {
  const { uid, version } = podOfTask(taskId);
  if (metadata.uid !== uid) return false;
  if (!spec.nodeName) return metadata.resourceVersion === version;
  const record = readTaskRecord(uid, metadata.annotations);
  return spec.nodeName === node && !!record && 'taskId' in record && record.taskId === taskId;
}
