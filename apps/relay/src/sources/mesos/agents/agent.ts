import { hash } from 'node:crypto';
import { OFFER_LINGER_MS, type Amounts, type Offer, type WantedLaunch } from '@tender/contracts';
import type { ExecutorInfo, MesosOffer, MesosStatus, SchedulerCall } from '@tender/mesos';
import { backoffMs, addMs, type Instant } from '@tender/time';
import type { HostStatus } from '../../../hosts/host-status.js';
import type { Host } from '../../../hosts/host.js';
import { unusableReasonOf } from '../../../hosts/unusable-reason.js';
import type { TaskEnd, NodeTemplate, Source } from '../../source.js';
import { HeldOffers, type BatchedLaunch } from '../offers/held-offers.js';
import type { MesosSettings } from '../settings.js';
import type { TaskTracker } from '../tasks/task-tracker.js';
import { wantedTasksOf } from '../tasks/wanted-tasks.js';
import { nodeTemplateOfAgent, type AgentRecord } from './agent-record.js';
import { executorInfoOf, termsOf, type ExecutorSettings } from './executor-info.js';
import {
  executorConflictOf,
  isExecutorConnected,
  executorUnavailableReason,
  ownExecutorOf,
  unusableExecutors,
} from './executor-reuse.js';
import { labelsOfAttributes } from './labels.js';
import { windowOf } from './maintenance.js';

const REFUSE_SECONDS = 5;
/** An agent may have to fetch the executor, and the executor its kubelet. */
const EXECUTOR_START_MS = 300_000;
const LAUNCH_BACKOFF = { firstMs: 2000, maxMs: 120_000 };

/** The contents of an ACCEPT call, except the credential that its tasks carry. */
export interface Acceptance {
  readonly agent: Agent;
  readonly offers: readonly MesosOffer[];
  readonly executor: ExecutorInfo;
  readonly tasks: readonly BatchedLaunch[];
}

export interface AgentContext {
  readonly settings: ExecutorSettings & Pick<MesosSettings, 'mesosOfferHold'>;
  readonly tracker: TaskTracker;
  readonly send: (call: SchedulerCall) => void;
  readonly accept: (acceptance: Acceptance) => void;
  readonly markChanged: (host: Host) => void;
  /** Why no agent has an offer, if there is such a reason. */
  readonly outage: () => string | undefined;
  /** For maintenance windows, which the master gives in wall time. */
  readonly wallMs: () => number;
}

/** A Mesos agent as the source of one host's room: its offers, and their use. It has no clock and does no I/O. */
export class Agent implements Source {
  readonly spendsOffers = true;
  /** The master has removed it, or has not offered it for a long time. */
  lost = false;
  /** How long offers have been wanted since its last one. */
  unofferedMs = 0;
  private held?: HeldOffers;
  /** Stands in for a record that cannot be read. */
  private offeredExecutorId?: string;
  /** Why the last offer ended, and until when that is shown. */
  private lastRelease?: { readonly reason: string; readonly until: Instant };
  /** Why its latest launches failed, if no task has started since. */
  private failure?: { readonly reason: string; readonly count: number };

  constructor(
    readonly host: Host,
    private record: AgentRecord,
    private readonly context: AgentContext,
  ) {}

  get id(): string {
    return this.record.id;
  }

  get executorId(): string | undefined {
    return this.record.executor?.id ?? this.offeredExecutorId;
  }

  /** Whether any launch or pod may need its executor. */
  get isBusy(): boolean {
    return wantedTasksOf(this.host).some(({ id }) => !this.endOf(id));
  }

  nodeTemplateOf(): NodeTemplate {
    return nodeTemplateOfAgent(this.record, this.host, this.context.settings.mesosSimulate);
  }

  isReady(): boolean {
    return !this.lost || isExecutorConnected(this.host);
  }

  isLeaving(): boolean {
    return this.lost && [...wantedTasksOf(this.host)].length === 0;
  }

  endOf(taskId: string): TaskEnd | undefined {
    return this.context.tracker.endOf(taskId);
  }

  reconcile(now: Instant): void {
    for (const { id, recorded } of wantedTasksOf(this.host))
      if (recorded) this.context.tracker.expect(id, this.id, now);
  }

  offerOf(host: HostStatus, nodeIsCurrent: boolean, now: Instant): Offer | string {
    const { held, lastRelease } = this;
    const unusable = unusableReasonOf(host);
    if (unusable) return `cannot be used: ${unusable}`;
    if (this.lost) return this.context.outage() ?? 'is lost to the Mesos master';
    if (this.failure && now < host.backoffUntil) return this.failure.reason;
    if (!held) return this.context.outage() ?? lastRelease?.reason ?? 'has no offer from Mesos';
    const wallMs = this.context.wallMs();
    const maintenance = windowOf(held.latest.unavailability, wallMs);
    if (maintenance && maintenance.start <= wallMs) return 'is in its maintenance window';
    const unavailable = this.unavailableReason(held);
    if (unavailable) return unavailable;
    if (!nodeIsCurrent) return 'is catching up with the relay';
    if (now < host.backoffUntil) return 'has just refused a launch';
    const net = held.room;
    return {
      id: hash('sha256', held.id).slice(0, 16),
      node: host.node,
      source: 'mesos',
      allows: termsOf(this.context.settings).allows,
      until: maintenance?.start,
      ports: net.ports[0] ?? { from: 65535, to: 65535 },
      net,
      patienceMs: held.overhead && EXECUTOR_START_MS,
    };
  }

  take(launch: WantedLaunch, now: Instant): string | undefined {
    if (!this.held) return this.lastRelease?.reason ?? 'has no offer from Mesos';
    this.held.dropWithdrawn((id) => this.host.launches.has(id));
    return this.held.addLaunch(launch, now) ? undefined : 'has too little left in its offer';
  }

  onOffer(offer: MesosOffer, now: Instant): void {
    const { settings } = this.context;
    this.lost = false;
    this.unofferedMs = 0;
    // One ACCEPT cannot span roles.
    if (this.held && this.held.role !== offer.allocation_info?.role)
      return this.decline([offer], REFUSE_SECONDS);
    const held = (this.held ??= new HeldOffers(offer, addMs(now, settings.mesosOfferHold)));
    held.add(offer);
    const running = offer.executor_ids.map(({ value }) => value);
    this.offeredExecutorId = running[0];
    const { isBusy } = this;
    // An offer may be older than the launch that started the executor.
    if (running.length === 0 && (held.overhead || !isBusy)) held.reserveOverhead();
    const executor = held.overhead
      ? { id: executorInfoOf(settings, held.overhead).executor_id.value, resources: held.overhead }
      : this.record.executor;
    const labels = labelsOfAttributes(offer.attributes);
    this.record = { ...this.record, labels, executor, size: this.estimateSize(held) };
    this.context.markChanged(this.host);

    const own = ownExecutorOf(this.record, settings);
    // An executor that is of no use would block its agent until it has been idle for long.
    if (!isBusy) this.shutDown(unusableExecutors(running, own, this.host));
    const mustShare = !held.overhead && (running.length > 0 || isBusy);
    const conflict = mustShare && executorConflictOf(own, running, held.role);
    if (conflict) this.release(conflict, now, REFUSE_SECONDS);
  }

  /** Backs off after a failed launch: a broken agent stays the emptiest, and would attract every waiting pod. */
  updateLaunchBackoff({ task_id, state, source, reason }: MesosStatus, now: Instant): void {
    const { host, failure } = this;
    if (state === 'TASK_RUNNING') this.failure = undefined;
    const end = host.launches.has(task_id.value) && this.endOf(task_id.value);
    const failed = ['TASK_FAILED', 'TASK_ERROR'].includes(state) || reason === 'REASON_EXECUTOR_TERMINATED';
    // An executor that works and refuses one task may well take the next.
    if (!end || !failed || (source === 'SOURCE_EXECUTOR' && isExecutorConnected(host))) return;
    // The tasks of one call fail together, and count once.
    if (failure && now < host.backoffUntil) return;
    const count = (failure?.count ?? 0) + 1;
    this.failure = { reason: `rests after a failed launch: ${end.message}`.slice(0, 512), count };
    host.backoffUntil = addMs(now, backoffMs(count, LAUNCH_BACKOFF));
  }

  /** Releases all held offers if this is one of them. */
  rescind(offerId: string, now: Instant): void {
    const index = this.held?.offers.findIndex(({ id }) => id.value === offerId) ?? -1;
    if (index < 0) return;
    this.held?.offers.splice(index, 1);
    this.release('had an offer that Mesos rescinded', now, 0);
  }

  /** Without `refuseSeconds` the offers are void already, and are not declined. */
  release(reason: string, now: Instant, refuseSeconds?: number): void {
    const { held, host, context } = this;
    this.held = undefined;
    context.markChanged(host);
    if (!held) return;
    this.lastRelease = { reason, until: addMs(now, OFFER_LINGER_MS) };
    for (const { launch } of held.batch)
      context.tracker.abandon(launch.id, this.id, `${host.node} ${reason}`);
    if (refuseSeconds !== undefined) this.decline(held.offers, refuseSeconds);
  }

  tick(now: Instant): void {
    const { held, host, context } = this;
    if (this.lastRelease && now >= this.lastRelease.until) {
      this.lastRelease = undefined;
      context.markChanged(host);
    }
    if (!held?.isOver(now)) return;
    held.dropWithdrawn((id) => host.launches.has(id));
    const tasks = held.batch.splice(0);
    const executor = ownExecutorOf(this.record, context.settings);
    if (tasks.length === 0 || !executor) {
      const unavailable = this.offerOf(host, true, now);
      const unused = 'had an offer that no pod took, and that went back to Mesos';
      return this.release(typeof unavailable === 'string' ? unavailable : unused, now, REFUSE_SECONDS);
    }
    for (const { launch } of tasks) context.tracker.launched(launch.id, this.id, now);
    context.accept({ agent: this, offers: held.offers, executor, tasks });
    this.release('has used its offer, and waits for the next', now);
  }

  private unavailableReason(held: HeldOffers): string | undefined {
    if (held.overhead) return undefined;
    if (held.latest.executor_ids.length === 0 && !this.isBusy)
      return 'is offered with too little room for an executor';
    return executorUnavailableReason(this.host);
  }

  private shutDown(executorIds: readonly string[]): void {
    for (const value of executorIds)
      this.context.send({
        type: 'SHUTDOWN',
        shutdown: { executor_id: { value }, agent_id: { value: this.id } },
      });
  }

  private decline(offers: readonly MesosOffer[], seconds: number): void {
    if (offers.length === 0) return;
    const decline = { offer_ids: offers.map(({ id }) => id), filters: { refuse_seconds: seconds } };
    this.context.send({ type: 'DECLINE', decline });
  }

  /** Mesos never tells an agent's size, so it is estimated as the offer plus this framework's tasks there. */
  private estimateSize(held: HeldOffers): Amounts {
    const size = { ...held.room.resources };
    for (const { id, requests } of wantedTasksOf(this.host)) {
      if (this.endOf(id) || held.batch.some(({ launch }) => launch.id === id)) continue;
      for (const [name, amount] of requests()) size[name] = (size[name] ?? 0) + Number(amount);
    }
    return size;
  }
}
