import { isDeepStrictEqual } from 'node:util';
import { WorkQueue } from '@tender/async';
import { hasCode, ignoring, isTransient, messageOf, path, type EventRecorder } from '@tender/kube';
import type { Leadership, ServiceContext } from '@tender/service';
import { Directory, type Entry } from './directory.js';
import { planEndpoints, type EndpointsRecord } from './endpoints-plan.js';
import { ingressOf } from './ingress.js';
import { ENDPOINTS, SLICES } from './kinds.js';
import { Notices } from './notices.js';
import { ObjectWriter } from './object-writer.js';
import { isLeftover, type Published } from './published.js';
import { isServed } from './service-record.js';
import { Shelf } from './shelf.js';
import { planSlices, sliceObject, type SliceRecord } from './slice-plan.js';
import { StockWrites } from './stock-writes.js';
import type { Telemetry } from './telemetry.js';

/** For each of the three kinds of write. */
const SERVICES_AT_ONCE = 16;
const SLICES_AT_ONCE = 16;
const FOREIGN_RECHECK_MS = 10_000;

/**
 * Brings each Service's slices, Endpoints and status up to date. Each has a queue of its own, so that a large or
 * failing Endpoints object never holds up the slices, which are what traffic follows.
 */
export class Publisher {
  readonly directory: Directory;
  readonly slices = new Shelf<SliceRecord>((key) => this.sliceQueue.add(key));
  readonly endpoints = new Shelf<EndpointsRecord>((key) => this.endpointsQueue.add(key));
  readonly stockWrites: StockWrites;
  private readonly sliceQueue: WorkQueue<string>;
  private readonly endpointsQueue: WorkQueue<string>;
  private readonly statusQueue: WorkQueue<string>;
  private readonly sliceWriter: ObjectWriter<SliceRecord>;
  private readonly endpointsWriter: ObjectWriter<EndpointsRecord>;
  private readonly notices: Notices;
  /** Services whose Endpoints and status are to be reviewed after their slices. */
  private readonly due = new Set<string>();
  /** Services that came up before the caches could answer for them. */
  private readonly held = new Set<string>();
  /** Services whose Endpoints object is someone else's, until it is time to look again. */
  private readonly blocked = new Set<string>();
  private known = { objects: false, pods: false };

  constructor(
    private readonly context: ServiceContext,
    private readonly leadership: Leadership,
    private readonly signal: AbortSignal,
    private readonly telemetry: Telemetry,
    events: EventRecorder,
  ) {
    const { kube, log, settings } = context;
    this.directory = new Directory(settings.replaceControllers, (key) => this.review(key));
    this.stockWrites = new StockWrites(log, telemetry, (key) => this.review(key));
    this.notices = new Notices(events);
    this.sliceWriter = new ObjectWriter(SLICES, this.slices, kube, telemetry, signal);
    this.endpointsWriter = new ObjectWriter(ENDPOINTS, this.endpoints, kube, telemetry, signal);
    this.sliceQueue = this.queueOf('EndpointSlices', (key) => this.syncSlicesFirst(key));
    this.endpointsQueue = this.queueOf('Endpoints', (key) => this.syncEndpoints(key));
    this.statusQueue = this.queueOf('status', (key) => this.syncStatus(key));
  }

  get queued(): number {
    return this.held.size + this.sliceQueue.size + this.endpointsQueue.size + this.statusQueue.size;
  }

  /** Says which caches are whole. Nothing is written from one that is not. */
  setKnown(known: Partial<Publisher['known']>): void {
    this.known = { ...this.known, ...known };
    const held = [...this.held];
    this.held.clear();
    for (const key of held) this.review(key);
  }

  private review(key: string): void {
    this.due.add(key);
    this.sliceQueue.add(key);
  }

  private queueOf(what: string, sync: (key: string) => Promise<void>): WorkQueue<string> {
    return new WorkQueue({
      concurrency: SERVICES_AT_ONCE,
      signal: this.signal,
      work: async (key) => {
        // The watch events that arrived together are applied first.
        await Promise.resolve();
        const { objects, pods } = this.known;
        if (!objects || (!pods && this.directory.get(key)?.service.selector)) this.held.add(key);
        else if (this.leadership.holds()) await sync(key);
      },
      onError: (error, key) => {
        const note = `cannot write the ${what} of ${key}, and will try again: ${messageOf(error)}`;
        const isRace = hasCode(error, 404, 409);
        this.context.log[isRace ? 'debug' : 'warn'](note);
        const entry = this.directory.get(key);
        if (entry && !isRace && !isTransient(error))
          this.notices.tell(entry, { reason: 'FailedToPublish', note: `Tender ${note}` }, what);
      },
    });
  }

  private async syncSlicesFirst(key: string): Promise<void> {
    const isDue = this.due.delete(key);
    try {
      await this.syncSlices(key);
    } finally {
      if (isDue) {
        const entry = this.directory.get(key);
        if (entry) this.notices.review(entry);
        if (entry?.service.listsHosts) this.statusQueue.add(key);
        this.endpointsQueue.add(key);
      }
    }
  }

  private async syncSlices(key: string): Promise<void> {
    const entry = this.directory.get(key);
    const existing = this.slices.of(key).filter((slice) => this.mayRemove(slice));
    if (!entry || !isServed(entry.service))
      return this.cleanUp(key, SLICES.resource, existing, this.sliceWriter);
    const { writes, deletions } = planSlices(entry.service, entry.backends.values(), existing);
    if (writes.length + deletions.length === 0) return;
    const { schedulerName } = this.context.settings;
    // Deletions come last, so that an address which moves is not missing in between.
    await this.telemetry.around(
      SLICES.resource,
      key,
      { 'tender.writes': writes.length + deletions.length },
      () =>
        inTurns(
          writes.map(
            (draft) => () =>
              this.sliceWriter.write(sliceObject(entry.service, draft, schedulerName), draft.earlier),
          ),
          deletions.map((slice) => () => this.sliceWriter.delete(slice)),
        ),
    );
  }

  private async syncEndpoints(key: string): Promise<void> {
    const entry = this.directory.get(key);
    const existing = this.endpoints.of(key);
    if (!entry || !isServed(entry.service)) {
      const removable = existing.filter((object) => this.mayRemove(object));
      return this.cleanUp(key, ENDPOINTS.resource, removable, this.endpointsWriter);
    }
    const { service, backends } = entry;
    const earlier = existing.at(-1);
    if (earlier?.manager === 'other' && service.servedBy === 'annotation') return this.tellOfForeign(entry);
    if (!earlier && this.blocked.has(key)) return;
    const object = planEndpoints(service, backends.values(), earlier, this.context.settings.schedulerName);
    if (!object) return;
    try {
      await this.telemetry.around(ENDPOINTS.resource, key, {}, () =>
        this.endpointsWriter.write(object, earlier),
      );
    } catch (error) {
      if (earlier || !hasCode(error, 409) || this.context.settings.replaceControllers) throw error;
      // By default the watch shows only Tender's own, so it cannot say who has the name.
      const holder = await this.endpointsWriter.fetch(service);
      if (!holder || holder.manager === 'tender') throw error;
      this.tellOfForeign(entry);
      this.blocked.add(key);
      setTimeout(() => {
        this.blocked.delete(key);
        this.endpointsQueue.add(key);
      }, FOREIGN_RECHECK_MS).unref();
    }
  }

  private async syncStatus(key: string): Promise<void> {
    const entry = this.directory.get(key);
    if (!entry?.service.listsHosts || entry.service.servedBy === 'malformed') return;
    const ingress = ingressOf(entry.backends.values());
    if (isDeepStrictEqual(ingress, entry.ingress)) return;
    const { uid, namespace, name } = entry.service;
    // A patch cannot create. If the Service has changed or gone, its watch brings it here again.
    const patch = {
      metadata: { uid, resourceVersion: entry.version },
      status: { loadBalancer: { ingress } },
    };
    const status = path`/api/v1/namespaces/${namespace}/services/${name}/status`;
    await this.telemetry.around('status', key, {}, () =>
      this.telemetry
        .count('status', 'update', this.context.kube.patch(status, 'merge', patch, { signal: this.signal }))
        .catch(ignoring(404, 409)),
    );
  }

  private async cleanUp<Item extends Published>(
    key: string,
    resource: string,
    existing: readonly Item[],
    writer: ObjectWriter<Item>,
  ): Promise<void> {
    const service = this.directory.get(key)?.service;
    const leftovers = existing.filter((item) =>
      isLeftover(item, service, this.context.settings.schedulerName),
    );
    if (leftovers.length === 0) return;
    await this.telemetry.around(resource, key, { 'tender.writes': leftovers.length }, () =>
      inTurns(leftovers.map((item) => () => writer.delete(item))),
    );
  }

  private mayRemove({ deleting, manager, key }: Published): boolean {
    return !deleting && !(manager === 'stock' && this.stockWrites.hasTruce(key));
  }

  private tellOfForeign(entry: Entry): void {
    this.notices.tell(entry, {
      reason: 'EndpointsNotOwned',
      note: "The Service's Endpoints object is not Tender's, so Tender writes only EndpointSlices. Delete that object, and any slices left from an earlier spec.selector.",
    });
  }
}

/** Runs each list after the one before, a few writes at once. A failure stops no other write, and is thrown last. */
async function inTurns(...lists: (() => Promise<void>)[][]): Promise<void> {
  const results: PromiseSettledResult<void>[] = [];
  for (const list of lists)
    while (list.length > 0)
      results.push(...(await Promise.allSettled(list.splice(0, SLICES_AT_ONCE).map((write) => write()))));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}
