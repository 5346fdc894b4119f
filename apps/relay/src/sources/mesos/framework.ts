import { Beat, MESOS_LOAN_END, type MesosTaskLost } from '@tender/contracts';
import type { MesosOffer, MesosStatus, SchedulerCall, SchedulerEvent } from '@tender/mesos';
import { addMs, LONG_AGO, msBetween, type Instant } from '@tender/time';
import type { HostCache } from '../../hosts/host-cache.js';
import { isEndedNode } from '../../nodes/ended-node.js';
import { recordOfNode, type AgentRecord } from './agents/agent-record.js';
import { Agent, type AgentContext } from './agents/agent.js';
import { CredentialRenewals } from './agents/credential-renewals.js';
import { nodeNameOf } from './agents/labels.js';
import { OfferSuppression } from './offers/offer-suppression.js';
import type { MesosSettings } from './settings.js';
import { isReportedLost } from './tasks/task-end.js';
import { TaskTracker, type Task } from './tasks/task-tracker.js';
import { mayWant } from './tasks/wanted-tasks.js';

/** An agent that left while Tender was away is never reported lost. */
const FORGET_UNOFFERED_MS = 30 * 60_000;
const UNUSABLE_REFUSE_SECONDS = 3600;

export interface FrameworkOptions extends Pick<AgentContext, 'send' | 'accept' | 'wallMs'> {
  readonly settings: AgentContext['settings'] &
    Pick<
      MesosSettings,
      | 'mesosMaster'
      | 'mesosAddress'
      | 'mesosSuppressAfter'
      | 'mesosReconcileInterval'
      | 'mesosCredentialLifetime'
    >;
  /** Sends the agent's executor a new NATS credential. */
  readonly renew: (agent: Agent) => void;
  readonly warn: (problem: string) => void;
}

/** Tender as a Mesos framework: events in, calls out. The cache must be synced first. No clock, no I/O. */
export class Framework {
  readonly agents = new Map<string, Agent>();
  readonly suppression: OfferSuppression;
  readonly tracker: TaskTracker;
  private readonly context: AgentContext;
  private readonly renewals: CredentialRenewals;
  private outage: string | undefined;
  private reconcileAt = LONG_AGO;
  private tickedAt = LONG_AGO;

  constructor(
    private readonly cache: HostCache,
    private readonly options: FrameworkOptions,
  ) {
    const { settings, send } = options;
    const hasMaster = settings.mesosMaster.length > 0;
    this.outage = hasMaster
      ? 'has no offer, because Tender has not reached the Mesos master yet'
      : 'is a Mesos agent, and Tender runs without --mesos-master';
    this.suppression = new OfferSuppression(settings.mesosSuppressAfter);
    this.tracker = new TaskTracker(send);
    this.renewals = new CredentialRenewals(settings.mesosCredentialLifetime);
    this.context = {
      ...options,
      accept: (acceptance) => {
        this.renewals.launched(acceptance.agent, this.tickedAt);
        options.accept(acceptance);
      },
      tracker: this.tracker,
      markChanged: (host) => cache.markChanged(host),
      outage: () => this.outage,
    };
    for (const { node, object } of cache.hosts.values()) {
      const record = object && recordOfNode(object);
      // Without a master its pods keep running, for as long as their executor reports.
      if (record && !this.agents.has(record.id))
        this.adopt(node, record).lost = !hasMaster || isEndedNode(object);
    }
  }

  get isSubscribed(): boolean {
    return this.outage === undefined;
  }

  subscribed(now: Instant): void {
    this.outage = undefined;
    this.suppression.subscribed(now);
    this.tracker.reconcileAll(now);
    this.reconcileAt = now;
    for (const { host } of this.agents.values()) this.cache.markChanged(host);
  }

  /** The master voids every offer of a lost subscription, and sends no RESCIND. */
  disconnected(why: string, now: Instant): void {
    this.outage = `has no offer, because Tender is not subscribed to Mesos: ${why}`.slice(0, 512);
    for (const agent of this.agents.values())
      agent.release('had an offer that ended with the subscription', now);
  }

  onEvent(event: SchedulerEvent, now: Instant): void {
    switch (event.type) {
      case 'OFFERS':
        for (const offer of event.offers.offers) this.onOffer(offer, now);
        return;
      case 'RESCIND':
        for (const agent of this.agents.values()) agent.rescind(event.rescind.offer_id.value, now);
        return;
      case 'UPDATE':
        return this.onStatus(event.update.status, now);
      case 'FAILURE':
        return this.onFailure(event.failure.agent_id?.value, !!event.failure.executor_id, now);
      case 'INVERSE_OFFERS':
        for (const { id, agent_id } of event.inverse_offers.inverse_offers)
          this.answerInverse(id, agent_id?.value);
        return;
      default:
    }
  }

  /** Call it about ten times a second. */
  tick(now: Instant): void {
    const wantedMs =
      this.isSubscribed && !this.suppression.suppressed ? Math.min(msBetween(this.tickedAt, now), 1000) : 0;
    this.tickedAt = now;
    for (const agent of this.agents.values()) {
      agent.tick(now);
      agent.unofferedMs += wantedMs;
      if (agent.unofferedMs > FORGET_UNOFFERED_MS) this.onLongUnoffered(agent);
      if (agent.lost && !agent.host.object && agent.isLeaving()) this.forget(agent);
    }
    const type = this.isSubscribed ? this.suppression.takeCall(now) : undefined;
    if (type) this.options.send({ type });
  }

  /** Renews, acknowledges, reconciles and kills. Returns the unknown tasks, which must be checked against a list of pods. */
  sweep(now: Instant): Task[] {
    if (!this.isSubscribed) return [];
    for (const agent of this.renewals.takeDue(this.agents.values(), now)) this.options.renew(agent);
    const isWanted = ({ id, agentId = '' }: Task) => {
      const agent = this.agents.get(agentId);
      return !!agent && mayWant(agent.host, id);
    };
    const unknownTasks = this.tracker.sweep(isWanted, now);
    if (now >= this.reconcileAt) {
      this.reconcileAt = addMs(now, this.options.settings.mesosReconcileInterval);
      this.options.send({ type: 'RECONCILE', reconcile: { tasks: [] } });
    }
    return unknownTasks;
  }

  private onOffer(offer: MesosOffer, now: Instant): void {
    const { hostname, agent_id } = offer;
    const id = agent_id.value;
    if (!Beat.shape.agent.safeParse(id).success) {
      this.options.warn(
        `cannot use the Mesos agent on ${hostname}: its id is not 1 to 64 letters, digits and dashes`,
      );
      const decline = { offer_ids: [offer.id], filters: { refuse_seconds: UNUSABLE_REFUSE_SECONDS } };
      return this.options.send({ type: 'DECLINE', decline });
    }
    const known = this.agents.get(id);
    // A returning agent may still run tasks whose pods have been failed.
    if (known ? known.lost : offer.executor_ids.length > 0) this.reconcileAt = now;
    const isTaken = (name: string) => {
      const host = this.cache.hosts.get(name);
      // An agent that comes back under a new id takes over the Node that was kept for its finished pods.
      if (host?.source instanceof Agent && host.source.isLeaving() && isEndedNode(host.object)) return false;
      return !!host?.invitation || !!host?.object;
    };
    (known ?? this.adopt(nodeNameOf(hostname, id, isTaken), { id, labels: {}, size: {} })).onOffer(
      offer,
      now,
    );
  }

  private onStatus(status: MesosStatus, now: Instant): void {
    const wasOver = !!this.tracker.endOf(status.task_id.value);
    const { id, agentId = '', end, unreachable } = this.tracker.onStatus(status);
    const agent = this.agents.get(agentId);
    if (!agent) return;
    if (!end) agent.lost = !!unreachable;
    if (!wasOver) agent.updateLaunchBackoff(status, now);
    this.cache.markChanged(agent.host);
    const executorId = status.executor_id?.value ?? agent.executorId;
    if (wasOver || !isReportedLost(status) || !executorId || agent.lost || !mayWant(agent.host, id)) return;
    const lost: MesosTaskLost = { format: 1, lost: id };
    const data = Buffer.from(JSON.stringify(lost)).toString('base64');
    const message = { agent_id: { value: agentId }, executor_id: { value: executorId }, data };
    this.tracker.sendMessage(id, { type: 'MESSAGE', message }, now);
  }

  private onFailure(agentId: string | undefined, ofExecutor: boolean, now: Instant): void {
    const agent = this.agents.get(agentId ?? '');
    if (!agent) return;
    // The held offer has no resources reserved for starting a new executor.
    if (ofExecutor) return agent.release('had an offer from before its executor ended', now, 0);
    agent.lost = true;
    agent.release('is lost to the Mesos master', now);
  }

  /** The answer is only advisory: it tells the operator whether the agent is free of pods. */
  private answerInverse(id: { value: string }, agentId = ''): void {
    const answer = { inverse_offer_ids: [id] };
    const call: SchedulerCall = this.agents.get(agentId)?.isBusy
      ? { type: 'DECLINE_INVERSE_OFFERS', decline_inverse_offers: answer }
      : { type: 'ACCEPT_INVERSE_OFFERS', accept_inverse_offers: answer };
    this.options.send(call);
  }

  /** Marks the agent lost, unless it runs our pods: those may leave it nothing to offer. */
  private onLongUnoffered(agent: Agent): void {
    agent.unofferedMs = 0;
    agent.lost ||= !agent.isBusy;
    this.cache.markChanged(agent.host);
  }

  private adopt(node: string, record: AgentRecord): Agent {
    const { mesosAddress } = this.options.settings;
    const host = this.cache.hostNamed(node);
    if (host.source instanceof Agent && this.agents.get(host.source.id) === host.source)
      this.agents.delete(host.source.id);
    const agent = new Agent(host, record, this.context);
    host.source = agent;
    host.invitation = {
      expiresAt: MESOS_LOAN_END,
      addresses: mesosAddress,
    };
    this.agents.set(record.id, agent);
    return agent;
  }

  private forget({ id, host }: Agent): void {
    this.agents.delete(id);
    host.invitation = undefined;
  }
}
