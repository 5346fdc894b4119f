import { randomUUID } from 'node:crypto';
import { msFromNow, now } from '@tender/async';
import type { Instant } from '@tender/time';
import { LRUCache } from 'lru-cache';
import { KEPT } from '../retention.js';
import { contains, type Resources } from '../resources.js';
import type { Filters } from '../wire/calls.js';
import type { MesosEvent } from '../wire/event-stream.js';
import type { World } from '../world.js';
import type { Framework } from './framework.js';
import type { Member } from './registry.js';

const LONGEST_REFUSAL_MS = 365 * 86_400_000;

/** An inverse offer has neither role nor resources. */
export interface Terms {
  readonly framework: Framework;
  readonly member: Member;
  readonly role: string;
  readonly resources: Resources;
}

export interface Offer extends Terms {
  readonly id: string;
  readonly madeAt: Instant;
}

type Ending = 'answered' | 'rescinded' | 'voided with its subscription';

/** Outstanding offers of one kind, how past ones ended, and the filters that answers left. */
export class OfferTracker {
  readonly held = new Map<string, Offer>();
  private readonly ended = new LRUCache<string, Ending>({ max: KEPT });
  private filters: (Terms & { readonly until: Instant })[] = [];

  constructor(
    private readonly world: World,
    private readonly rescinding: (id: { value: string }) => MesosEvent,
  ) {}

  make(terms: Terms): Offer {
    const offer = { ...terms, id: `${randomUUID()}-O`, madeAt: now() };
    this.held.set(offer.id, offer);
    return offer;
  }

  /** Uses the offer up. If the framework does not hold it, records whose fault that is. */
  take(framework: Framework, id: string, call: string): Offer | undefined {
    const offer = this.held.get(id);
    if (offer?.framework === framework) {
      this.end(offer, 'answered');
      return offer;
    }
    const ending = this.ended.get(id);
    const text = `${call} names offer ${id}, which was ${ending ?? 'not made to this framework'}`;
    this.world.journal[ending === 'rescinded' ? 'race' : 'violation'](text);
    return undefined;
  }

  rescind(matches: (offer: Offer) => boolean): void {
    for (const offer of [...this.held.values()].filter(matches)) {
      this.end(offer, 'rescinded');
      offer.framework.send(this.rescinding({ value: offer.id }));
    }
  }

  /** Drops the framework's offers, without a RESCIND, and its filters. */
  forget(framework: Framework): void {
    for (const offer of this.held.values())
      if (offer.framework === framework) this.end(offer, 'voided with its subscription');
    this.clearFilters((filter) => filter.framework === framework);
  }

  refuse(terms: Terms, filters: Filters): void {
    const { times, journal } = this.world;
    const seconds = filters?.refuse_seconds;
    if (seconds === 0) return;
    if (seconds !== undefined && seconds < 0) journal.violation('a negative refuse_seconds is ignored');
    const asked = seconds === undefined || seconds < 0 ? times.defaultRefusalMs : seconds * 1000;
    this.clearFilters(({ until }) => until <= now());
    this.filters.push({
      ...terms,
      until: msFromNow(Math.min(Math.max(asked, times.allocationMs), LONGEST_REFUSAL_MS)),
    });
  }

  isRefused({ framework, member, role, resources }: Terms): boolean {
    return this.filters.some(
      (filter) =>
        filter.until > now() &&
        filter.framework === framework &&
        filter.member === member &&
        filter.role === role &&
        contains(filter.resources, resources),
    );
  }

  clearFilters(matches: (filter: Terms & { readonly until: Instant }) => boolean): void {
    this.filters = this.filters.filter((filter) => !matches(filter));
  }

  private end({ id }: Offer, ending: Ending): void {
    this.held.delete(id);
    this.ended.set(id, ending);
  }
}
