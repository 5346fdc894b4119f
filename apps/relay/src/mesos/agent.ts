import { hash } from 'node:crypto';
import { hasEnded, NAMES, podOfTask, type Amounts, type Offer, type WantedLaunch } from '@tender/contracts';
import type { ExecutorInfo, MesosOffer, MesosStatus, SchedulerCall } from '@tender/mesos';
import { requestSourceOf, totalRequests } from '@tender/placement';
import { complaintAbout } from '../complaint.js';
import { custodyOf } from '../custody.js';
import type { Host } from '../host.js';
import type { Ending, Room, Source } from '../source.js';
import { roomOfAgent, type AgentRecord } from './agent-record.js';
import { executorInfoOf, termsOf, type ExecutorSettings } from './executor-info.js';
import { Hold, type Gathered } from './hold.js';
import { labelsOfAttributes } from './labels.js';
import { windowOf } from './maintenance.js';
import type { MesosSettings } from './settings.js';
import type { TaskBook } from './task-book.js';

const REFUSE_SECONDS = 5;
const LINGER_MS = 120_000;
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

/** A Mesos agent as the source of one host's room. It has no clock and does no I/O. */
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
    return this.wantedTasks().some(({ id }) => !this.endOf(id));
  }

  roomOf(): Room {
    return roomOfAgent(this.record, this.host, this.context.settings.mesosSimulate);
  }

  isReady(): boolean {
    return !this.lost || this.hearsExecutor;
  }

  isLeaving(): boolean {
    return this.lost && this.wantedTasks().length === 0;
  }

  endOf(taskId: string): Ending | undefined {
    return this.context.book.endOf(taskId);
  }

  review(now: number): void {
    for (const { id, bound } of this.wantedTasks()) if (bound) this.context.book.expect(id, this.id, now);
  }

  /** Whether a launch or a pod that has not ended stands behind the task. */
  wants(taskId: string): boolean {
    const { host } = this;
    const pod = host.pods.get(podOfTask(taskId).uid);
    if (!pod || hasEnded(pod)) return host.launches.has(taskId);
    const custody = custodyOf(host, pod);
    if (custody.kind === 'launched') return custody.record.taskId === taskId;
    // Its annotations may have been edited, and then only the executor knows which task is its own.
    return host.contact !== 'live' || (custody.kind === 'damaged' && custody.task?.id === taskId);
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
    const obstacle = hold.overhead ? undefined : this.obstacleOfExecutor(hold);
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
    // An offer may be older than the launch that started the executor.
    if (running.length === 0 && (hold.overhead || !this.isBusy)) hold.putByOverhead();
    const executor = hold.overhead
      ? { id: executorInfoOf(settings, hold.overhead).executor_id.value, resources: hold.overhead }
      : this.record.executor;
    const labels = labelsOfAttributes(offer.attributes);
    this.record = { ...this.record, labels, executor, size: this.sizeBeside(hold) };
    this.context.touch(this.host);

    this.retireIdle(running);
    const clash = hold.overhead ? undefined : this.clashWith(hold, running);
    if (clash) this.release(clash, now, REFUSE_SECONDS);
  }

  /** An agent that can start nothing stays the emptiest, so without a rest it would draw every waiting pod. */
  judgeLaunch({ task_id, state, source, reason }: MesosStatus, now: number): void {
    const { host, failure } = this;
    if (state === 'TASK_RUNNING') this.failure = undefined;
    const end = host.launches.has(task_id.value) && this.endOf(task_id.value);
    const failed = ['TASK_FAILED', 'TASK_ERROR'].includes(state) || reason === 'REASON_EXECUTOR_TERMINATED';
    // An executor that works and refuses one task may well take the next.
    if (!end || !failed || (source === 'SOURCE_EXECUTOR' && this.hearsExecutor)) return;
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
    this.lingering = { reason, until: now + LINGER_MS };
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
    const executor = this.executorInfo();
    if (tasks.length === 0 || !executor) {
      const obstacle = this.offerOf(host, true, now);
      const unused = 'had an offer that no pod took, and that went back to Mesos';
      return this.release(typeof obstacle === 'string' ? obstacle : unused, now, REFUSE_SECONDS);
    }
    for (const { launch } of tasks) context.book.launched(launch.id, this.id, now);
    context.accept({ agent: this, offers: hold.offers, executor, tasks });
    this.release('has used its offer, and waits for the next', now);
  }

  private get hearsExecutor(): boolean {
    return this.host.contact === 'live' && this.host.report?.state !== 'gone';
  }

  private executorInfo(): ExecutorInfo | undefined {
    const { executor } = this.record;
    const info = executor && executorInfoOf(this.context.settings, executor.resources);
    return info?.executor_id.value === executor?.id ? info : undefined;
  }

  /** Why this offer can never be used with the executor that runs there. */
  private clashWith(hold: Hold, running: readonly string[]): string | undefined {
    if (running.length === 0 && !this.isBusy) return undefined;
    const own = this.executorInfo();
    if (!own || running.some((id) => id !== own.executor_id.value))
      return 'runs an executor of another version or other settings, until its pods have ended';
    const role = this.record.executor?.resources[0]?.allocation_info?.role;
    return role === hold.role
      ? undefined
      : `was offered for the role ${hold.role}, and its executor has ${role}`;
  }

  private obstacleOfExecutor(hold: Hold): string | undefined {
    const { report } = this.host;
    if (hold.latest.executor_ids.length === 0 && !this.isBusy)
      return 'is offered with too little room for an executor';
    if (!this.hearsExecutor) return 'has an executor that cannot be heard on NATS';
    return report?.state === 'open'
      ? undefined
      : (report?.pausedBecause ?? 'has an executor that is stopping');
  }

  /** An executor that is of no use would block its agent until it has been idle for long. */
  private retireIdle(running: readonly string[]): void {
    if (this.isBusy || this.host.contact === 'unheard') return;
    const own = this.hearsExecutor ? this.executorInfo()?.executor_id.value : undefined;
    for (const value of running.filter((id) => id !== own))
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
    for (const { id, requests } of this.wantedTasks()) {
      if (this.endOf(id) || hold.gathered.some(({ launch }) => launch.id === id)) continue;
      for (const [name, amount] of requests()) size[name] = (size[name] ?? 0) + Number(amount);
    }
    return size;
  }

  private wantedTasks(): {
    id: string;
    bound: boolean;
    requests: () => Iterable<[string, number | bigint]>;
  }[] {
    const { host } = this;
    const launches = Array.from(host.launches.values(), ({ wanted }) => ({
      id: wanted.id,
      bound: false,
      requests: () => Object.entries(wanted.requests),
    }));
    const pods = [...host.pods.values()].flatMap((pod) => {
      const custody = custodyOf(host, pod);
      if (hasEnded(pod) || custody.kind === 'foreign') return [];
      const id =
        custody.kind === 'launched'
          ? custody.record.taskId
          : (custody.task?.id ?? pod.metadata.annotations?.[NAMES.taskAnnotation]);
      return id
        ? { id, bound: custody.kind === 'launched', requests: () => totalRequests(requestSourceOf(pod)) }
        : [];
    });
    return [...launches, ...pods];
  }
}
