import { amountsOf, capped, describe, minus, type Resources } from '../resources.js';
import { LOOPBACK } from '../wire/endpoint.js';
import { can } from '../wire/messages.js';
import { writeResources } from '../wire/resource-format.js';
import type { World } from '../world.js';
import type { Framework } from './framework.js';
import { OfferTracker, type Offer } from './offer-tracker.js';
import { usedResources, type Member, type Registry } from './registry.js';

export const MIN_CPUS = 0.01;
export const MIN_MEM = 32;

/** Offers free resources, and asks for those of agents with maintenance ahead. Roles take turns; there is no DRF. */
export class Allocator {
  readonly offers: OfferTracker;
  readonly inverseOffers: OfferTracker;
  private readonly lastServed = new WeakMap<Member, string>();

  constructor(
    private readonly world: World,
    private readonly registry: Registry,
  ) {
    this.offers = new OfferTracker(world, (offer_id) => ({ type: 'RESCIND', rescind: { offer_id } }));
    this.inverseOffers = new OfferTracker(world, (inverse_offer_id) => ({
      type: 'RESCIND_INVERSE_OFFER',
      rescind_inverse_offer: { inverse_offer_id },
    }));
    world.timers.every(world.times.allocationMs, () => this.allocate());
  }

  allocate(): void {
    const members = this.registry.withStatus('registered');
    const offers = members.flatMap((member) => this.offerAgent(member));
    for (const framework of this.registry.subscribed()) {
      const own = offers.filter((offer) => offer.framework === framework);
      if (own.length > 0) framework.send({ type: 'OFFERS', offers: { offers: own.map(writeOffer) } });
      for (const member of members) this.askToVacate(framework, member);
    }
  }

  rescindAll(member: Member): void {
    for (const tracker of [this.offers, this.inverseOffers])
      tracker.rescind((offer) => offer.member === member);
  }

  /** Frameworks must think again about an agent whose maintenance changed. */
  reconsider(member: Member): void {
    this.rescindAll(member);
    for (const tracker of [this.offers, this.inverseOffers])
      tracker.clearFilters((filter) => filter.member === member);
  }

  forget(framework: Framework): void {
    for (const tracker of [this.offers, this.inverseOffers]) tracker.forget(framework);
  }

  private offerAgent(member: Member): Offer[] {
    const { total, hostname, options } = member.agent;
    const candidates = this.registry
      .subscribed()
      .filter(({ info }) => can(info, 'GPU_RESOURCES') || !total.some(({ name }) => name === 'gpus'))
      .flatMap((framework) =>
        framework.roles
          .filter((role) => !framework.suppressed.has(role))
          .map((role) => ({ framework, role, key: `${framework.id} ${role}` })),
      );
    const next = candidates.findIndex(({ key }) => key === this.lastServed.get(member)) + 1;
    const held = [...this.offers.held.values()].filter((offer) => offer.member === member);
    let free = minus(total, usedResources(member), ...held.map(({ resources }) => resources));

    const made: Offer[] = [];
    for (const { framework, role, key } of [...candidates.slice(next), ...candidates.slice(0, next)]) {
      for (;;) {
        const terms = { framework, member, role, resources: capped(usableBy(role, free), options.maxOffer) };
        if (!isWorthOffering(terms.resources) || this.offers.isRefused(terms)) break;
        made.push(this.offers.make(terms));
        free = minus(free, terms.resources);
        this.lastServed.set(member, key);
        this.world.journal.emit('offer', hostname, describe(terms.resources));
      }
    }
    return made;
  }

  private askToVacate(framework: Framework, member: Member): void {
    const { unavailability, agent } = member;
    if (!unavailability) return;
    const terms = { framework, member, role: '', resources: [] };
    const isIn = ({ held }: OfferTracker) =>
      held.values().some((offer) => offer.framework === framework && offer.member === member);
    const occupies = isIn(this.offers) || usedResources(member, framework.id).length > 0;
    if (!occupies || isIn(this.inverseOffers) || this.inverseOffers.isRefused(terms)) return;
    const id = { value: this.inverseOffers.make(terms).id };
    framework.send({
      type: 'INVERSE_OFFERS',
      inverse_offers: {
        inverse_offers: [
          { id, framework_id: { value: framework.id }, agent_id: { value: agent.id }, unavailability },
        ],
      },
    });
  }
}

/** A reservation also serves the roles below its own. */
const usableBy = (role: string, resources: Resources) =>
  resources.filter(({ reservation }) => !reservation || `${role}/`.startsWith(`${reservation.role}/`));

function isWorthOffering(resources: Resources): boolean {
  const { cpus, mem } = amountsOf(resources);
  return cpus >= MIN_CPUS || mem >= MIN_MEM;
}

function writeOffer({ id, framework, member: { agent, unavailability }, role, resources }: Offer): object {
  return {
    id: { value: id },
    framework_id: { value: framework.id },
    agent_id: { value: agent.id },
    hostname: agent.hostname,
    url: {
      scheme: 'http',
      address: { hostname: agent.hostname, ip: LOOPBACK, port: agent.listeners.port.port },
      path: '/slave(1)',
    },
    resources: writeResources(resources, framework.info, role),
    attributes: agent.attributes,
    executor_ids: agent.liveExecutors(framework.id).map((executor) => ({ value: executor.id })),
    allocation_info: can(framework.info, 'MULTI_ROLE') ? { role } : undefined,
    unavailability,
  };
}
