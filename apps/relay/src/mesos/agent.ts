import { hash } from 'node:crypto';
import { OFFER_LINGER_MS, type Amounts, type Offer, type WantedLaunch } from '@tender/contracts';
import type { ExecutorInfo, MesosOffer, MesosStatus, SchedulerCall } from '@tender/mesos';
import { complaintAbout } from '../complaint.js';
import type { Host } from '../host.js';
import type { Ending, Room, Source } from '../source.js';
import { roomOfAgent, type AgentRecord } from './agent-record.js';
import {
  clashOf,
  hearsExecutor,
  obstacleOfExecutor,
  ownExecutorOf,
  uselessAmong,
} from './executor-fitness.js';
import { executorInfoOf, termsOf, type ExecutorSettings } from './executor-info.js';
import { Hold, type Gathered } from './hold.js';
import { labelsOfAttributes } from './labels.js';
import { windowOf } from './maintenance.js';
import type { MesosSettings } from './settings.js';
import type { TaskBook } from './task-book.js';
import { wantedTasksOf } from './wanted-tasks.js';

const REFUSE_SECONDS = 5;
/** An agent may have to fetch the executor, and the executor its kubelet. */
const EXECUTOR_START_MS = 300_000;
const FIRST_REST_MS = 2000;
const MAX_REST_MS = 120_000;

/** An ACCEPT, but for the credential that its tasks carry. */
export interface Acceptance {
  readonly agent: Agent;
  readonly offers: readonly MesosOffer[];
  readonly executor: ExecutorInfo;
  readonly tasks: readonly Gathered[];
}

export interface AgentContext {
  readonly settings: ExecutorSettings & Pick<MesosSettings, 'mesosOfferHold'>;
  readonly book: TaskBook;
  readonly send: (call: SchedulerCall) => void;
  readonly accept: (acceptance: Acceptance) => void;
  readonly touch: (host: Host) => void;
  /** Why no agent has an offer, if there is such a reason. */
  readonly outage: () => string | undefined;
}

/** A Mesos agent as the source of one host's room: its offers, and their use. It has no clock and does no I/O. */
export class Agent implements Source {
  readonly spendsOffers = true;
  /** The master has given it up, or has not offered it for a long time. */
  lost = false;
  /** How long offers have been wanted since its last one. */
  unofferedMs = 0;
  private hold?: Hold;
  /** What became of the last offer. */
  private lingering?: { readonly reason: string; readonly until: number };
  /** Why its latest launches failed, if no task has started since. */
  private failure?: { readonly reason: string; readonly restMs: number };

  constructor(
    readonly host: Host,
    private record: AgentRecord,
    private readonly context: AgentContext,
  ) {}

  get id(): string {
    return this.record.id;
  }

  get executorId(): string | undefined {
    return this.record.executor?.id;
  }

  /** Whether any launch or pod may need its executor. */
  get isBusy(): boolean {
    return wantedTasksOf(this.host).some(({ id }) => !this.endOf(id));
  }

  roomOf(): Room {
    return roomOfAgent(this.record, this.host, this.context.settings.mesosSimulate);
  }

  isReady(): boolean {
    return !this.lost || hearsExecutor(this.host);
  }

  isLeaving(): boolean {
    return this.lost && [...wantedTasksOf(this.host)].length === 0;
  }

  endOf(taskId: string): Ending | undefined {
    return this.context.book.endOf(taskId);
  }

  review(now: number): void {
    for (const { id, recorded } of wantedTasksOf(this.host))
      if (recorded) this.context.book.expect(id, this.id, now);
  }

  offerOf(host: Host, nodeIsCurrent: boolean, now: number): Offer | string {
    const { hold, lingering } = this;
    const complaint = complaintAbout(host);
    if (complaint) return `cannot be used: ${complaint}`;
    if (this.lost) return this.context.outage() ?? 'is lost to the Mesos master';
    if (this.failure && now < host.restsUntil) return this.failure.reason;
    if (!hold) return this.context.outage() ?? lingering?.reason ?? 'has no offer from Mesos';
    const maintenance = windowOf(hold.latest.unavailability, now);
    if (maintenance && maintenance.start <= now) return 'is in its maintenance window';
    const obstacle = this.obstacleTo(hold);
    if (obstacle) return obstacle;
    if (!nodeIsCurrent) return 'is catching up with the relay';
    if (now < host.restsUntil) return 'has just refused a launch';
    const net = hold.room;
    return {
      id: hash('sha256', hold.id).slice(0, 16),
      node: host.node,
      source: 'mesos',
      allows: termsOf(this.context.settings).allows,
      until: maintenance?.start,
      ports: net.ports[0] ?? { from: 65535, to: 65535 },
      net,
      patienceMs: hold.overhead && EXECUTOR_START_MS,
    };
  }

  take(launch: WantedLaunch, now: number): string | undefined {
    if (!this.hold) return this.lingering?.reason ?? 'has no offer from Mesos';
    this.hold.dropWithdrawn((id) => this.host.launches.has(id));
    return this.hold.gather(launch, now) ? undefined : 'has too little left in its offer';
  }

  hear(offer: MesosOffer, now: number): void {
    const { settings } = this.context;
    this.lost = false;
    this.unofferedMs = 0;
    // One ACCEPT cannot span roles.
    if (this.hold && this.hold.role !== offer.allocation_info?.role)
      return this.decline([offer], REFUSE_SECONDS);
    const hold = (this.hold ??= new Hold(offer, now + settings.mesosOfferHold));
    hold.add(offer);
    const running = offer.executor_ids.map(({ value }) => value);
    const { isBusy } = this;
    // An offer may be older than the launch that started the executor.
    if (running.length === 0 && (hold.overhead || !isBusy)) hold.putByOverhead();
    const executor = hold.overhead
      ? { id: executorInfoOf(settings, hold.overhead).executor_id.value, resources: hold.overhead }
      : this.record.executor;
    const labels = labelsOfAttributes(offer.attributes);
    this.record = { ...this.record, labels, executor, size: this.sizeBeside(hold) };
    this.context.touch(this.host);

    const own = ownExecutorOf(this.record, settings);
    // An executor that is of no use would block its agent until it has been idle for long.
    if (!isBusy) this.shutDown(uselessAmong(running, own, this.host));
    const mustShare = !hold.overhead && (running.length > 0 || isBusy);
    const clash = mustShare && clashOf(own, running, hold.role);
    if (clash) this.release(clash, now, REFUSE_SECONDS);
  }

  /** An agent that can start nothing stays the emptiest, so without a rest it would draw every waiting pod. */
  judgeLaunch({ task_id, state, source, reason }: MesosStatus, now: number): void {
    const { host, failure } = this;
    if (state === 'TASK_RUNNING') this.failure = undefined;
    const end = host.launches.has(task_id.value) && this.endOf(task_id.value);
    const failed = ['TASK_FAILED', 'TASK_ERROR'].includes(state) || reason === 'REASON_EXECUTOR_TERMINATED';
    // An executor that works and refuses one task may well take the next.
    if (!end || !failed || (source === 'SOURCE_EXECUTOR' && hearsExecutor(host))) return;
    // The tasks of one call fail together, and count once.
    if (failure && now < host.restsUntil) return;
    const restMs = failure ? Math.min(2 * failure.restMs, MAX_REST_MS) : FIRST_REST_MS;
    this.failure = { reason: `rests after a failed launch: ${end.message}`.slice(0, 512), restMs };
    host.restsUntil = now + restMs;
  }

  /** Gives the hold up if it has this offer. */
  rescind(offerId: string, now: number): void {
    const index = this.hold?.offers.findIndex(({ id }) => id.value === offerId) ?? -1;
    if (index < 0) return;
    this.hold?.offers.splice(index, 1);
    this.release('had an offer that Mesos rescinded', now, 0);
  }

  /** Without `refuseSeconds` the offers are void already, and are not declined. */
  release(reason: string, now: number, refuseSeconds?: number): void {
    const { hold, host, context } = this;
    this.hold = undefined;
    context.touch(host);
    if (!hold) return;
    this.lingering = { reason, until: now + OFFER_LINGER_MS };
    for (const { launch } of hold.gathered)
      context.book.abandon(launch.id, this.id, `${host.node} ${reason}`);
    if (refuseSeconds !== undefined) this.decline(hold.offers, refuseSeconds);
  }

  tick(now: number): void {
    const { hold, host, context } = this;
    if (this.lingering && now >= this.lingering.until) {
      this.lingering = undefined;
      context.touch(host);
    }
    if (!hold?.isOver(now)) return;
    hold.dropWithdrawn((id) => host.launches.has(id));
    const tasks = hold.gathered.splice(0);
    const executor = ownExecutorOf(this.record, context.settings);
    if (tasks.length === 0 || !executor) {
      const obstacle = this.offerOf(host, true, now);
      const unused = 'had an offer that no pod took, and that went back to Mesos';
      return this.release(typeof obstacle === 'string' ? obstacle : unused, now, REFUSE_SECONDS);
    }
    for (const { launch } of tasks) context.book.launched(launch.id, this.id, now);
    context.accept({ agent: this, offers: hold.offers, executor, tasks });
    this.release('has used its offer, and waits for the next', now);
  }

  private obstacleTo(hold: Hold): string | undefined {
    if (hold.overhead) return undefined;
    if (hold.latest.executor_ids.length === 0 && !this.isBusy)
      return 'is offered with too little room for an executor';
    return obstacleOfExecutor(this.host);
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

  /** A framework never learns an agent's size, only what it has there and what it could have. */
  private sizeBeside(hold: Hold): Amounts {
    const size = { ...hold.room.resources };
    for (const { id, requests } of wantedTasksOf(this.host)) {
      if (this.endOf(id) || hold.gathered.some(({ launch }) => launch.id === id)) continue;
      for (const [name, amount] of requests()) size[name] = (size[name] ?? 0) + Number(amount);
    }
    return size;
  }
}
